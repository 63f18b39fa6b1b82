_target_: yolov1.models.TimmBackbone
name: resnet50.a1_in1k
pretrained: true
frozen_stride: 4
