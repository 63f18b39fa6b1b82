jitter: 0
flip: false
saturation: 1
exposure: 1
zoom: 1
mosaic: 0
min_box_side: 0
extra: []
