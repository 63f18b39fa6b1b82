_target_: torch.optim.Adam
betas: [0.9, 0.999]
