_target_: yolov1.models.DenseLoss
cells_per_object: 8 # those inside it that predict it best; null: the one that holds its centre, as in the paper
gamma: 2 # 0: plain cross-entropy
box: giou # or the paper's squared_error
box_weight: 2
# true: every object's box counts alike; false: by its cells' scores, which favours large and easy objects
even_boxes: ${oc.select:data.fine_tuning.even_boxes,false}
box_cells: assigned # that learn an object's box; inside: all its cells do, by their scores, and objects count alike
