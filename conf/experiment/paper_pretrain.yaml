# @package _global_
# The paper's pretraining: no batch norm, and darknet's schedule of 2015. Add model=fast_yolo for that backbone.
defaults:
  - override /model: yolo
  - override /data: imagenet

model:
  batch_norm: false
  resize: aligned_corners
optim:
  lr: 0.5
  max_gradient_norm: null
  scheduler:
    power: 6
trainer:
  max_epochs: 50 # 500,000 steps of 128 images
  precision: 32-true
