defaults:
  - paper
  - _self_

jitter: 0
zoom: 1.5
mosaic: ${oc.select:data.fine_tuning.mosaic,0.5}
