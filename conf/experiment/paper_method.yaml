# @package _global_
# The paper's loss and 7x7x30 output, on the same cached features as dino_quick.
defaults:
  - dino_quick
  - _self_
  - override /model/neck: residual
  - override /model/head: convolutional
  - override /model/loss: paper

optim:
  lr: 2e-3
  batch_size: 32
