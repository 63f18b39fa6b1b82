# @package _global_
# Muon in place of AdamW. This is paper_method's network.
defaults:
  - 4_finer_grid
  - _self_
  - override /model/neck: residual

model:
  grid_size: 7
