_target_: yolov1.models.FasterRCNNHead
