_target_: yolov1.training.WarmupDecayLR
warmup_steps: 100
warmup_fraction: 0.1
power: 1 # the rate is multiplied by (the fraction of the run that is left) ** power
