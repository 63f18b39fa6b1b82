_target_: yolov1.models.YOLOv1Loss
lambda_coord: 5
lambda_noobj: 0.5
