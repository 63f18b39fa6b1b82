# For new layers on a wholly frozen backbone.
defaults:
  - adamw
  - _self_

lr: 4e-3
batch_size: 32
max_gradient_norm: 35
