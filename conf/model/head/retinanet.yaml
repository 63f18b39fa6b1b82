kind: retinanet
