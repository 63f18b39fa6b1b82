# @package _global_
defaults:
  - paper_yolo
  - override /model: vgg16
