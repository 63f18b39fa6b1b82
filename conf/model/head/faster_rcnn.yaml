kind: faster_rcnn
