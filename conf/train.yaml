defaults:
  - _self_
  - optim: paper
  - augment: paper
  - trainer: default
  - logger: csv
  - model: fast_yolo
  - data: voc
  - experiment: null
  - ablation: null
  - override hydra/job_logging: none
  - override hydra/hydra_logging: none

seed: 0
resume: null # a run folder to continue

checkpoint:
  every_n_epochs: 1
  every_minutes: 10

hydra:
  run:
    dir: logs/runs/${now:%Y-%m-%d_%H-%M-%S_%f}
  sweep:
    dir: logs/sweeps/${now:%Y-%m-%d_%H-%M-%S_%f}
  output_subdir: null # the run writes config.yaml itself, once it knows that the folder is free
  job:
    chdir: false
  callbacks:
    sweep:
      _target_: yolov1.training.sweep.SweepReport
  help:
    template: |
      Train a detector, or pretrain its backbone.

        yolov1 train model=fast_yolo data.years=[2007]     one run
        yolov1 train -m model=yolo,fast_yolo               a sweep
        yolov1 train resume=RUN                            continue a run
        yolov1 train model=yolo --cfg job                  show the settings, and train nothing

      Choose from these with GROUP=NAME:

      $APP_CONFIG_GROUPS
      Change any of these with KEY=VALUE:

      $CONFIG
