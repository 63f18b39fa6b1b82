# @package _global_
# The budget that each step from the paper to dino_quick gets:
#   python train.py -m experiment=ablation 'ablation=glob(*)' seed=0,1,2
defaults:
  - dino_quick
  - _self_

trainer:
  max_epochs: 1
