# @package _global_
# A moving average of the weights is scored.
defaults:
  - 9_mosaic
  - _self_

augment:
  mosaic: 0
