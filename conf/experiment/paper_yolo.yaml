# @package _global_
# The paper to the letter. It starts from ImageNet weights: pass a run of paper_pretrain as model.weights.
defaults:
  - override /model: yolo

model:
  batch_norm: false
  resize: aligned_corners
data:
  val_split: null # all of trainval, and the final weights
optim:
  lr: 1e-2
  max_gradient_norm: null
trainer:
  precision: 32-true
