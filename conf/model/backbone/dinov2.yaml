# DINOv2 ViT-S/14 (Oquab et al., 2023), pretrained without labels on 142 million images.
_target_: yolov1.models.ViTBackbone
name: vit_small_patch14_dinov2.lvd142m
blocks: [11] # whose outputs are used, out of 0 to 11
pretrained: true
frozen_stride: all
