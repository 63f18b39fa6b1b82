# @package _global_
# A cell for each of the backbone's patches, on an FPN.
defaults:
  - _self_
  - override /model/head: convolutional
  - override /model/loss: paper

model:
  grid_size: 20
optim:
  lr: 2e-3
