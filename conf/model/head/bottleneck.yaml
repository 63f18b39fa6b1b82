# Fast YOLO's: a narrow linear layer comes first.
defaults:
  - fully_connected
  - _self_

bottleneck: 256
