# @package _global_
# An exponential moving average (EMA) of the weights is scored.
defaults:
  - 9_mosaic
  - _self_

augment:
  mosaic: 0
