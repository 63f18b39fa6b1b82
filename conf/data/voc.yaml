name: voc
root: data # holds VOCdevkit or the tars, or is VOCdevkit
years: [2007, 2012]
train_split: trainval
val_split: holdout # a fixed tenth of the first year's trainval; null: train on it too, and keep the final weights
test_split: test # VOC2007's, scored once at the end; never in a sweep
train_on_2007_test: false # for an entry to the VOC2012 challenge
protocol: voc07
limit: null # at most this many images of each split
batch_size: null # images that a device takes at once; null: chosen for the device
num_workers: null # loading processes for each device; null: chosen for the machine
cache_gb: 3 # for each device: decoded images that augment.zoom and augment.mosaic keep in memory
download: true
mirror: https://thor.robots.ox.ac.uk/pascal/VOC
md5: # null accepts any archive
  trainval2007: c52e279531787c972589f7e41ab4ae64
  test2007: b6e924de25625d8de591ea690078ad9f
  trainval2012: 6cd6e144f989b92b3379bac3b3de84fd
