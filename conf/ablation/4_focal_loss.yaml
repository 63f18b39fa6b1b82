# @package _global_
# Easy background counts for less.
defaults:
  - 5_assignment
  - _self_

model:
  loss:
    cells_per_object: null
