jitter: 0.2 # each edge moves in or out by up to this share of the image
flip: true
saturation: 1.5 # multiplied or divided by up to this
exposure: 1.5
