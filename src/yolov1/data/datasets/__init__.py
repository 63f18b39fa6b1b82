"""The data sets: VOC, ImageNet, shapes, People-Art and your own."""
