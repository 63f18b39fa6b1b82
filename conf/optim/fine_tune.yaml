# For new layers on a pretrained backbone.
defaults:
  - adamw
  - _self_

lr: 2e-3
backbone_share: 0.2
max_gradient_norm: 35
average_decay: 0.999
