# Not in the paper: its loss on a network that is enough for generated shapes.
defaults:
  - yolo
  - override backbone: tiny
  - override head: convolutional
  - _self_

neck:
  width: 96
  strides: [1, 1]
input_size: 112
