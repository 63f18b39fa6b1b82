# As in darknet's released yolov1.cfg.
_target_: yolov1.models.LocallyConnectedHead
width: 256
dropout: 0.5
