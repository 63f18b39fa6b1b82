# @package _global_
# The dense head: one box a cell, as distances to its edges, with sigmoid scores of its own.
defaults:
  - 6_focal_loss
  - _self_

model:
  loss:
    gamma: 0
