# @package _global_
# An object goes to the 8 cells that predict it best, not to the one that holds its centre.
defaults:
  - 6_iou_loss
  - _self_

model:
  loss:
    box: squared_error
