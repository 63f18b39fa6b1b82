# The last two of Fast YOLO's nine convolutions.
defaults:
  - convolutions
  - _self_

strides: [1, 1]
