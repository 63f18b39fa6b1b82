_target_: yolov1.models.TimmBackbone
name: null # any timm model that gives feature maps, such as convnext_tiny
pretrained: true
frozen_stride: null
