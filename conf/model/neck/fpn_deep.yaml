# For a frozen backbone, where the neck has all the learning to do.
defaults:
  - fpn
  - _self_

depth: 4
