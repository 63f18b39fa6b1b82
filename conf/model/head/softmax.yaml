# The dense head, with a softmax over the classes and the background.
_target_: yolov1.models.SoftmaxHead
