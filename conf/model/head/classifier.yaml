_target_: yolov1.models.ClassifierHead
