# One or more grids, each with the backbone's coarser maps merged in.
_target_: yolov1.models.FPN
width: 128
strides: [16] # pixels to a cell: one grid for each
depth: 3 # blocks at each level
separable: true # depthwise convolutions, which suit a CPU
