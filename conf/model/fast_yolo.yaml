# 9 convolutions and, as in darknet, 3 fully connected layers.
defaults:
  - yolo
  - override backbone: fast_yolo
  - override neck: fast_yolo
  - override head: bottleneck
