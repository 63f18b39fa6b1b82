# For new layers on a wholly frozen backbone.
defaults:
  - adamw
  - override optimizer: muon
  - _self_

lr: 4e-3
weight_decay: 0.3 # with no colour changes or mosaic, a neck soon overfits
max_gradient_norm: 35
