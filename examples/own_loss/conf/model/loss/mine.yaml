_target_: mine.SparseLoss
penalty: 0.1
