# @package _global_
# Grids of stride 16 and 32.
defaults:
  - 8_ema
  - _self_

optim:
  ema_decay: null
