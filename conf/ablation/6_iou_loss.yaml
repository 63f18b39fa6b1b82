# @package _global_
# Boxes learn from GIoU, not from squared errors.
defaults:
  - 7_several_scales
  - _self_

model:
  neck:
    strides: [16]
