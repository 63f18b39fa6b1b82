_target_: yolov1.models.TimmBackbone
name: resnet18.tv_in1k
pretrained: true
frozen_stride: null
