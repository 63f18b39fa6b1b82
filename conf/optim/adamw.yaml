# For short runs.
defaults:
  - paper
  - override optimizer: adamw
  - override scheduler: linear
  - _self_

lr: 1e-3
weight_decay: 0.05
batch_size: 16
