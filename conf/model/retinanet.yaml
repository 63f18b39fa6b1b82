# @package _global_
# A baseline: torchvision's RetinaNet, on mobile_yolo's backbone, feature pyramid and recipe.
defaults:
  - mobile_yolo
  - _self_
  - override /model/head: retinanet
  - override /model/loss: baseline

model:
  weights: null
