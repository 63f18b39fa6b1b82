# The paper's four 3x3 convolutions, on a map that is first resampled to 2S x 2S and narrowed.
_target_: yolov1.models.ResampledNeck
width: 256
depth: 4
