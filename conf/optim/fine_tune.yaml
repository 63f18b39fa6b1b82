# For new layers on a pretrained backbone.
defaults:
  - adamw
  - _self_

lr: ${oc.select:data.fine_tuning.lr,1e-2}
backbone_share: ${oc.select:data.fine_tuning.backbone_share,0.02}
max_gradient_norm: 35
