jitter: 0.2 # each edge moves in or out by up to this fraction of the image
flip: auto # not pictures of a class whose name shows a direction, or is a letter or digit; true: all
saturation: 1.5 # multiplied or divided by up to this
exposure: 1.5
zoom: 1 # not in the paper: images are enlarged or shrunk by up to this, and shifted
mosaic: 0 # nor is this: the fraction of samples that are made of four images
close_mosaic: 0 # the last fraction of the run has no mosaics
min_box_side: 0.01 # darknet drops a box that is thinner than this fraction of the image
extra: [] # albumentations transforms, each with _target_
