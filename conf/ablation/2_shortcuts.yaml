# @package _global_
# The neck's convolutions get shortcuts.
defaults:
  - 3_muon
  - _self_
  - override /optim/optimizer: adamw
