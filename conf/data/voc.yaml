_target_: yolov1.data.VOC
root: data # holds VOCdevkit or the tars, or is VOCdevkit
years: [2007, 2012] # 2008 can be added. Its images are part of 2012's, and count once
train_split: trainval
val_split: holdout # a tenth of the first year's trainval; large_holdout adds a quarter of 2008; null: train on it too, and keep the final weights
test_split: test # VOC2007's, scored once at the end; never in a sweep
train_on_2007_test: false # for an entry to the VOC2012 challenge
protocol: voc07
limit: null # at most this many images of each split
batch_size: null # images that a device takes at once; null: chosen for the device
num_workers: null # loading processes for each device; null: chosen for the machine
cache_gb: 3 # for each device: decoded images that augment.zoom and augment.mosaic keep in memory
feature_cache_gb: 40 # on disk, for model.cache_features
download: true
mirror: https://thor.robots.ox.ac.uk/pascal/VOC
md5: # null accepts any archive
  trainval2007: c52e279531787c972589f7e41ab4ae64
  test2007: b6e924de25625d8de591ea690078ad9f
  trainval2008: 2629fa636546599198acfcfbfcf1904a
  trainval2012: 6cd6e144f989b92b3379bac3b3de84fd
