# @package _global_
# Can the network fit 64 images? It is scored on those same images.
defaults:
  - override /augment: none

model:
  input_size: 128
data:
  years: [2007]
  limit: 64
  val_split: trainval
  test_split: null
optim:
  batch_size: 16
trainer:
  max_epochs: 120
  check_val_every_n_epoch: 20
checkpoint:
  every_n_epochs: 20
