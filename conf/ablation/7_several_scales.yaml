# @package _global_
# Grids of stride 16 and 32.
defaults:
  - 8_average
  - _self_

optim:
  average_decay: null
