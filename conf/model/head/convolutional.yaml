_target_: yolov1.models.ConvolutionalHead
