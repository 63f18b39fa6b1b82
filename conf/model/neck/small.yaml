# For a small pretrained backbone whose last map is already the grid.
defaults:
  - fast_yolo
  - _self_

width: 256
