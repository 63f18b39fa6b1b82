# The 3x3 convolutions that the paper adds for detection.
kind: convolutions
width: 1024
strides: [1, 2, 1, 1] # one convolution for each
