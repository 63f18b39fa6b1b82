_target_: yolov1.training.WarmupCosineLR
warmup_steps: 100
warmup_fraction: 0.1
final_factor: 0 # of optim.lr
