kind: dense
cells_per_object: 8 # those inside it that predict it best; null: the one that holds its centre, as in the paper
focal_power: 2 # 0: plain cross-entropy
box: giou # or the paper's squared_error
box_weight: 2
