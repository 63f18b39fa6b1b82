# @package _global_
# mobile_yolo as it stands. Each earlier step is the one after it with one change undone.
augment:
  mosaic: 0.5
