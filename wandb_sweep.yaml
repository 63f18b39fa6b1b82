# Bayesian search: `wandb sweep wandb_sweep.yaml`, then the `wandb agent` line that it prints, on each machine.
program: train.py
project: yolov1
method: bayes
metric:
  name: val_map
  goal: maximize
parameters:
  optim.lr:
    distribution: log_uniform_values
    min: 1.0e-4
    max: 3.0e-3
  optim.weight_decay:
    distribution: log_uniform_values
    min: 1.0e-3
    max: 2.0e-1
  model.loss.lambda_noobj:
    values: [0.1, 0.25, 0.5]
command:
  - ${env}
  - ${interpreter}
  - ${program}
  - experiment=small_backbone
  - logger=wandb
  - data.test_split=null
  - ${args_no_hyphens}
