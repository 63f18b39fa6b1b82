# The network that model.weights describes, such as one from `yolov1 import`. What is null or not chosen here comes
# from that file. A file with only a backbone needs model/neck=convolutions model/head=fully_connected too.
defaults:
  - neck: null
  - head: null
  - loss: paper
  - _self_

weights: ???
input_size: null
grid_size: null
boxes_per_cell: null
resize: null
