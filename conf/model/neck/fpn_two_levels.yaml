# The baselines' FPN.
defaults:
  - fpn
  - _self_

strides: [16, 32]
