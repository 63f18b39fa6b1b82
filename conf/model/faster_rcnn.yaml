# @package _global_
# A baseline: torchvision's Faster R-CNN, on mobile_yolo's backbone, feature pyramid and recipe.
defaults:
  - mobile_yolo
  - _self_
  - override /model/head: faster_rcnn
  - override /model/loss: baseline

model:
  weights: null
