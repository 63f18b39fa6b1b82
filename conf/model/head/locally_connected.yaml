# As in darknet's released yolov1.cfg.
kind: locally_connected
width: 256
dropout: 0.5
