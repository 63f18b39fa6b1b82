# Darknet's recipe for pretraining with batch norm.
defaults:
  - paper
  - override scheduler: polynomial
  - _self_

lr: 0.1
batch_size: 128
