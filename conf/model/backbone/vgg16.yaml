_target_: yolov1.models.TimmBackbone
name: vgg16.tv_in1k
pretrained: true
frozen_stride: null
