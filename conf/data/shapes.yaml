_target_: yolov1.data.Shapes
root: data/shapes # generated on first use
train_split: train
val_split: val
test_split: test
protocol: voc12
limit: null
batch_size: null
num_workers: null
cache_gb: 3
feature_cache_gb: 40
