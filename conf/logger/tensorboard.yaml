# Needs the tensorboard extra. To view: tensorboard --logdir logs
_target_: lightning.pytorch.loggers.TensorBoardLogger
version: "" # so that a resumed run continues in the same folder
default_hp_metric: false
