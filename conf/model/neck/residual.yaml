# Four 3x3 convolutions, as in the paper, but narrow and with shortcuts. It takes a map of any size.
_target_: yolov1.models.ResidualNeck
width: 128
depth: 3 # after the one that halves the map
