_target_: yolov1.models.TimmBackbone
name: mobilenetv4_conv_small.e2400_r224_in1k
pretrained: true
frozen_stride: 8 # the pretrained layers up to this stride aren't trained; null: all are
