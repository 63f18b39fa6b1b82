defaults:
  - paper
  - _self_

jitter: 0
zoom: 1.5
mosaic: 0.5
