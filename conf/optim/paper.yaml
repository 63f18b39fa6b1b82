# The paper's optimiser and schedule, with a step that is stable from random or pretrained weights.
name: sgd
lr: 1e-2
backbone_share: 1 # of lr, for the backbone
momentum: 0.9
weight_decay: 5e-4
batch_size: 64 # images a step, over all devices and accumulated batches
max_gradient_norm: 5
average_decay: null # such as 0.999: score and save a moving average of the weights
schedule:
  warmup_steps: 600 # from a tenth of lr ...
  warmup_share: 0.1 # ... or this share of the run, if that is over sooner
  drops: [0.5556, 0.7778] # tenfold, at these shares of the run: after 75 and 105 of 135 epochs
  power: 0 # lr is also multiplied by (share of the run that is left) ** power
