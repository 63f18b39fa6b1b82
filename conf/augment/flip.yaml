defaults:
  - none
  - _self_

flip: auto
