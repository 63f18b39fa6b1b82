# @package _global_
# Every stage of a run, in seconds. Add model=... to try that one.
defaults:
  - quickstart
  - _self_

data:
  limit: 32
optim:
  batch_size: 8
trainer:
  max_epochs: 2
