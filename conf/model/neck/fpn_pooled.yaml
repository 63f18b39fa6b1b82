# For a transformer's one map. A coarser copy of it gives context cheaply.
defaults:
  - fpn
  - _self_

pooled: 1
