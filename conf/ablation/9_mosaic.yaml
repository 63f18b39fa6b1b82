# @package _global_
# Half of the samples are mosaics. Each earlier step is the one after it with one change undone.
model:
  neck:
    strides: [16, 32]
optim:
  ema_decay: 0.999
augment:
  mosaic: 0.5
