# @package _global_
defaults:
  - paper_yolo
  - override /model: fast_yolo
