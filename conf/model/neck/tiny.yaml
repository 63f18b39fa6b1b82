# Enough for generated shapes.
defaults:
  - fast_yolo
  - _self_

width: 96
