# Each cell of the neck's grids predicts one box, with class scores of its own.
_target_: yolov1.models.DenseHead
