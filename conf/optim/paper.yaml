# The paper's optimiser and schedule, with a step that is stable from random or pretrained weights.
defaults:
  - optimizer: sgd
  - scheduler: multistep
  - _self_

lr: 1e-2
backbone_share: 1 # the backbone's rate, as a fraction of lr
weight_decay: 5e-4 # not on biases and batch norm
batch_size: 64 # images a step, over all devices and accumulated batches
max_gradient_norm: 5
ema_decay: null # such as 0.999: validate and save an exponential moving average of the weights
