# @package _global_
# A 14x14 grid, with the coarser map merged in.
defaults:
  - 6_assignment
  - _self_
  - override /model/head: convolutional
  - override /model/loss: paper

model:
  grid_size: 14
