defaults:
  - paper
  - _self_

jitter: 0
zoom: 1.5
min_box_side: 0
mosaic: ${oc.select:data.fine_tuning.mosaic,0.5}
close_mosaic: 0.25
