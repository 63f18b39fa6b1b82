# The paper's schedule.
_target_: yolov1.training.WarmupDecayLR
warmup_steps: 600 # from a tenth of optim.lr ...
warmup_fraction: 0.1 # ... or this fraction of the run, if that is over sooner
milestones: [0.5556, 0.7778] # tenfold drops, at these fractions of the run: after 75 and 105 of 135 epochs
