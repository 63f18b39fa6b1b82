_target_: yolov1.models.SoftmaxLoss
cells_per_object: 8
negatives_per_positive: 3 # only the hardest background cells count
box_weight: 2
