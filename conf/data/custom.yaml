# @package _global_
defaults:
  - override /model: mobile_yolo # unless model= is given

data:
  _target_: yolov1.data.Custom
  root: ??? # a folder of images and their labels
  format: null # voc, yolo, coco, labelme or csv; null: recognised from the files
  train_split: trainval # without the images of val_split
  val_split: val # the data's own, or else a fifth of its training images; null: train on them too
  test_split: test # scored once at the end, if the data has one
  protocol: voc12
  limit: null
  batch_size: null
  num_workers: null
  cache_gb: 3
  feature_cache_gb: 40

  # Where our recipe differs from VOC's on a few hundred pictures of something new. The paper's recipe ignores these.
  fine_tuning:
    mosaic: 0
    lr: 4e-3
    backbone_share: 0.25
    even_boxes: true
    box_cells: assigned
    box_weight: 2
