jitter: 0.2 # each edge moves in or out by up to this share of the image
flip: true
saturation: 1.5 # multiplied or divided by up to this
exposure: 1.5
zoom: 1 # not in the paper: images are enlarged or shrunk by up to this, and shifted
mosaic: 0 # nor is this: the share of samples that are made of four images
