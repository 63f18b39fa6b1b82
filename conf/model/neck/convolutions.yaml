# The 3x3 convolutions that the paper adds for detection.
_target_: yolov1.models.ConvNeck
width: 1024
strides: [1, 2, 1, 1] # one convolution for each
