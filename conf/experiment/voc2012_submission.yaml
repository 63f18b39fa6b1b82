# @package _global_
# The training set of the paper's Table 3: all that is labelled in VOC2007 and VOC2012. It takes any model=.
defaults:
  - override /model: yolo

data:
  train_on_2007_test: true
  val_split: null
  test_split: null
