defaults:
  - _self_
  - optim: paper
  - augment: paper
  - trainer: default
  - callbacks: none
  - logger: csv
  - model: fast_yolo
  - data: voc
  - experiment: null
  - ablation: null
  - hparams_search: null
  - override hydra/job_logging: none
  - override hydra/hydra_logging: none

name: null # for the run's folder and its logger
seed: 0
compile: auto # torch.compile. auto: in a long run on a GPU

# Only the command line can give these.
resume: null # a run folder to continue
repeat: null # a run folder, or its config.yaml, to take every setting from
trust: [] # modules of your own that a stored run or weights file may name

checkpoint:
  every_n_epochs: 1
  every_minutes: 10

hydra:
  run:
    dir: logs/runs/${named:${name},${now:%Y-%m-%d_%H-%M-%S_%f}}
  sweep:
    dir: logs/sweeps/${now:%Y-%m-%d_%H-%M-%S_%f}
    subdir: ${named:${name},${hydra.job.num}}
  output_subdir: null # the run writes config.yaml itself, once it knows that the folder is free
  job:
    chdir: false
  callbacks:
    sweep:
      _target_: yolov1.runs.sweep.SweepReport
  help:
    template: |
      Train a detector, or pretrain its backbone.

        yolov1 train model=fast_yolo data.years=[2007]     one run
        yolov1 train -m model=yolo,fast_yolo               a sweep
        yolov1 train resume=RUN                            continue a run
        yolov1 train repeat=RUN seed=1                     repeat a run, with any changes
        yolov1 train --config-dir DIR model/loss=mine      use a part of your own
        yolov1 train model=yolo --cfg job                  show the settings, and train nothing

      Choose from these with GROUP=NAME:

      $APP_CONFIG_GROUPS
      Change any of these with KEY=VALUE:

      $CONFIG
