# @package _global_
# Every cell inside an object learns its box. This is dino_quick. Each earlier step is the next with one change undone.
model:
  loss:
    box_cells: inside
    even_boxes: true
