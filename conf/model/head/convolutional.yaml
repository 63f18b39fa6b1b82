kind: convolutional
