name: yolo
