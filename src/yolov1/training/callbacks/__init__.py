"""The Lightning callbacks that training uses."""
