# For new layers on a wholly frozen backbone.
defaults:
  - adamw
  - override optimizer: muon
  - _self_

lr: 4e-3
max_gradient_norm: 35
