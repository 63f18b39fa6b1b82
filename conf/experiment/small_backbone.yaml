# @package _global_
# The paper's loss and 7x7x30 output on a small pretrained backbone: half an hour on two cores.
defaults:
  - override /model/backbone: timm
  - override /model/head: convolutional
  - override /optim: adamw

model:
  backbone:
    name: mobilenetv4_conv_small.e2400_r224_in1k
  neck:
    width: 256
    strides: [1, 2, 1]
data:
  years: [2007]
trainer:
  max_epochs: null
  max_time: "00:00:30:00"
