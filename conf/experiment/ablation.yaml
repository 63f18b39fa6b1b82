# @package _global_
# The budget that each step from the paper to mobile_yolo gets:
#   python train.py -m experiment=ablation 'ablation=glob(*)'
defaults:
  - override /model: mobile_yolo

model:
  input_size: 224
  neck:
    depth: 2
optim:
  lr: 2e-3
  backbone_share: 0.2
data:
  years: [2007]
trainer:
  max_epochs: 3
  check_val_every_n_epoch: 999 # the final weights alone
