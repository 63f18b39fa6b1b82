# @package _global_
# Ours, sized for a CPU. It brings its own recipe.
defaults:
  - /model/backbone: mobilenetv4
  - /model/neck: fpn
  - /model/head: softmax
  - /model/loss: softmax
  - _self_
  - override /optim: fine_tune
  - override /augment: ours

model:
  batch_norm: true
  input_size: 416
  grid_size: 7 # S and B count only with one of the paper's heads
  boxes_per_cell: 2
  resize: bilinear
  weights: auto # the shipped detector, except on VOC, which it has seen; null: ImageNet's backbone alone
  cache_features: false # true freezes the backbone, and computes its features once

trainer:
  max_epochs: 80
  check_val_every_n_epoch: auto
