_target_: yolov1.models.SoftmaxLoss
cells_per_object: 8 # those inside it that predict it best
negatives_per_positive: 3 # only the hardest background cells count
box: giou # dense.yaml explains these four
box_weight: ${oc.select:data.fine_tuning.box_weight,8}
even_boxes: ${oc.select:data.fine_tuning.even_boxes,false}
box_cells: ${oc.select:data.fine_tuning.box_cells,inside}
