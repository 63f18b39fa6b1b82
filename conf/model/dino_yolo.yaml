# @package _global_
# A dense head on frozen DINOv2 features, which are computed once. It brings its own recipe.
defaults:
  - /model/backbone: dinov2
  - /model/neck: fpn_pooled
  - /model/head: dense
  - /model/loss: dense_inside
  - _self_
  - override /optim: frozen
  - override /augment: features

model:
  batch_norm: true
  input_size: 448 # a multiple of 14
  grid_size: 7 # S and B count only with one of the paper's heads
  boxes_per_cell: 2
  resize: bilinear
  weights: null
  cache_features: true

trainer:
  max_epochs: 30
  check_val_every_n_epoch: auto
