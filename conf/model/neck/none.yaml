# The backbone's last map goes straight to the head.
defaults:
  - convolutions
  - _self_

strides: []
