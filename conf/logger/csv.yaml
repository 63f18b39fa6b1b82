_target_: yolov1.training.CSVLogger
