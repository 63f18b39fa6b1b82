# @package _global_
# mobile_yolo's design with sigmoid scores, sized for a GPU. Its accuracy is unmeasured.
defaults:
  - mobile_yolo
  - _self_
  - override /model/backbone: resnet50
  - override /model/neck: fpn_wide
  - override /model/head: dense
  - override /model/loss: dense

model:
  input_size: 576
  weights: null

optim:
  lr: 1e-3
  backbone_share: 0.2
  batch_size: 32

trainer:
  max_epochs: 60
