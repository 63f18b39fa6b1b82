# @package _global_
# Boxes learn from GIoU, not from squared errors.
defaults:
  - 8_assignment
  - _self_

model:
  loss:
    cells_per_object: null
