# Darknet's schedule for pretraining.
defaults:
  - linear
  - _self_

warmup_steps: 600
power: 4
