# @package _global_
# The paper's loss and 7x7 grid, with plain convolutions and Fast YOLO's connected head. AdamW.
defaults:
  - 1_convolutional_head
  - _self_
  - override /model/head: bottleneck
