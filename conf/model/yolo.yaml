# The paper's Figure 3: 24 convolutions and 2 fully connected layers.
defaults:
  - backbone: yolo
  - neck: convolutions
  - head: fully_connected
  - loss: paper
  - _self_

batch_norm: true
input_size: 448
grid_size: 7 # S
boxes_per_cell: 2 # B
resize: bilinear
weights: null # a run folder or a .safetensors file to start from
cache_features: false # true freezes the backbone, and computes its features once
