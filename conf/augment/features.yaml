# What can be done to cached features.
defaults:
  - flip
  - _self_

jitter: 0.25
