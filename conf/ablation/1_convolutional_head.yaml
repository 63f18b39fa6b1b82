# @package _global_
# A 1x1 convolution in place of the fully connected layers.
defaults:
  - 2_shortcuts
  - _self_
  - override /model/neck: resampled

model:
  neck:
    width: 128
