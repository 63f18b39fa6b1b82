# @package _global_
# The paper's head, 7x7 grid and loss, on mobile_yolo's backbone and optimiser.
defaults:
  - 1_convolutional_head
  - _self_
  - override /model/head: bottleneck
