# The paper doesn't give this model's head, so it gets YOLO's.
defaults:
  - yolo
  - override backbone: vgg16
