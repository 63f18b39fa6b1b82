early_stopping:
  _target_: lightning.pytorch.callbacks.EarlyStopping
  monitor: val_map # val_top1 when pretraining
  mode: max
  patience: 3 # validations without a better score
  min_delta: 0
  check_on_train_epoch_end: false
