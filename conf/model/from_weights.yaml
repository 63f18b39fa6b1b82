# The network that model.weights describes. A run folder also brings its recipe and data. What is null or not chosen
# here comes from the file.
# A file with only a backbone needs model/neck=convolutions model/head=fully_connected too.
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
cache_features: false
