# 9 convolutions and, as in darknet, 3 fully connected layers.
defaults:
  - yolo
  - override backbone: fast_yolo
  - override head: bottleneck
  - _self_

neck:
  strides: [1, 1]
