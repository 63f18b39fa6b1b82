# @package _global_
# The paper's loss and 7x7x30 output on a small pretrained backbone: a quarter of an hour on two cores.
defaults:
  - override /model: fast_yolo
  - override /model/backbone: resnet18
  - override /model/neck: small
  - override /model/head: convolutional
  - override /optim: adamw

model:
  input_size: 224
optim:
  lr: 5e-4
data:
  years: [2007]
trainer:
  max_epochs: 10
  check_val_every_n_epoch: 5
