_target_: yolov1.models.FullyConnectedHead
bottleneck: null
width: 4096
dropout: 0.5
