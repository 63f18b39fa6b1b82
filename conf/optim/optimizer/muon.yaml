# AdamW, with orthogonalised steps for the weight matrices.
_target_: yolov1.training.Muon
momentum: 0.95
matrix_rate: 2 # times optim.lr
