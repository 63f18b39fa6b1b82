# Darknet's recipe for pretraining with batch norm.
defaults:
  - paper
  - _self_

lr: 0.1
batch_size: 128
schedule:
  drops: []
  power: 4
