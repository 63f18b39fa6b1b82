# For new layers on a pretrained backbone.
defaults:
  - adamw
  - _self_

lr: 4e-3
backbone_share: ${oc.select:data.fine_tuning.backbone_share,0.075}
max_gradient_norm: 35
