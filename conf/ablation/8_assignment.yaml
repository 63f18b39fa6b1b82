# @package _global_
# An object goes to the cells that predict it best, not to the one that holds its centre.
defaults:
  - 9_boxes_in_every_cell
  - _self_

model:
  loss:
    box_cells: assigned
