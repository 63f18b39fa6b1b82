# @package _global_
# An object goes to the 8 cells that predict it best, not to the one that holds its centre.
defaults:
  - 7_several_scales
  - _self_

model:
  neck:
    strides: [16]
