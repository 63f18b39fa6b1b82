# @package _global_
# Boxes learn from GIoU, not from squared errors.
defaults:
  - 6_assignment
  - _self_

model:
  loss:
    cells_per_object: null
