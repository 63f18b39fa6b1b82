_target_: yolov1.models.BaselineLoss # torchvision's own for the head
