# @package _global_
# Easy background counts for less.
defaults:
  - 7_iou_loss
  - _self_

model:
  loss:
    box: squared_error
