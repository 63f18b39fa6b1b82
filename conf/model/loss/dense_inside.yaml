# Every cell inside an object learns its box.
defaults:
  - dense
  - _self_

box_cells: inside
box_weight: 4
cells_per_object: 32
