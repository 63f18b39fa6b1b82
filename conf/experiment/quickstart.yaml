# @package _global_
# The paper's loss on a tiny network and generated shapes. Needs no download.
defaults:
  - override /data: shapes
  - override /model/backbone: tiny
  - override /model/head: convolutional
  - override /optim: adamw

model:
  input_size: 112
  neck:
    width: 96
    strides: [1, 1]
optim:
  lr: 3e-3
trainer:
  max_epochs: 5
