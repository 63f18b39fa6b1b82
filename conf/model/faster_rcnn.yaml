# @package _global_
# A baseline: torchvision's Faster R-CNN, on mobile_yolo's backbone, FPN and recipe.
defaults:
  - mobile_yolo
  - _self_
  - override /model/neck: fpn_two_levels
  - override /model/head: faster_rcnn
  - override /model/loss: baseline

model:
  weights: null

optim:
  lr: 1e-3
  backbone_share: 0.3
