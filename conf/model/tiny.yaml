# Not in the paper: its loss on a network that is enough for generated shapes.
defaults:
  - yolo
  - override backbone: tiny
  - override neck: tiny
  - override head: convolutional
  - _self_

input_size: 112
