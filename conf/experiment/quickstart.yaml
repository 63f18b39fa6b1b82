# @package _global_
# The paper's loss on a tiny network and generated shapes. Needs no download.
defaults:
  - override /data: shapes
  - override /model: tiny
  - override /optim: adamw

model:
  input_size: 112
optim:
  lr: 3e-3
trainer:
  max_epochs: 5
