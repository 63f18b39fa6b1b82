_target_: yolov1.models.TableBackbone
name: fast_yolo
