_target_: yolov1.training.WandbLogger
project: yolov1
entity: null
group: null # null: the sweep's folder name, in a sweep
tags: []
offline: false # without a login or a network it is offline anyway
log_model: false # upload model.safetensors as an artifact
