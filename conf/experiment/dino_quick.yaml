# @package _global_
# dino_yolo at a small size, on VOC2007 and VOC2008.
defaults:
  - override /model: dino_yolo

model:
  input_size: 280
data:
  years: [2007, 2008]
  val_split: large_holdout
trainer:
  max_epochs: 18
