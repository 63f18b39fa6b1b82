# @package _global_
# Pretrains the model's backbone as a classifier.
defaults:
  - override /model/neck: none
  - override /model/head: classifier
  - override /model/loss: cross_entropy
  - override /optim: imagenet
  - override /augment: flip

data:
  _target_: yolov1.data.ImageNet
  root: data/imagenet
  train_split: train
  val_split: val
  test_split: null
  val_labels: null # for a flat val folder; null: LOC_val_solution.csv in root
  limit: null
  batch_size: null
  num_workers: null

model:
  input_size: 224
  task: classification

trainer:
  max_epochs: 160
