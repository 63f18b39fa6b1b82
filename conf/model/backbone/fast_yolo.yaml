name: fast_yolo
