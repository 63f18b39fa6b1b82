# For short runs.
defaults:
  - paper
  - _self_

name: adamw
lr: 1e-3
weight_decay: 0.05
batch_size: 16
schedule:
  warmup_steps: 100
  drops: []
  power: 1
