"""The paper's webcam demonstration, as a web page on this machine."""
