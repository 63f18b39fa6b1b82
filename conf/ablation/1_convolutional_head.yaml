# @package _global_
# A 1x1 convolution in place of the fully connected layers.
defaults:
  - 2_finer_grid
  - _self_

model:
  grid_size: 7
  neck:
    strides: [32]
