# An FPN that is sized for a GPU.
defaults:
  - fpn
  - _self_

width: 256
strides: [8, 16, 32]
separable: false
