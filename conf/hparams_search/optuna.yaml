# @package _global_
# A search for the best validation score, which needs the optuna extra. A trial that fails scores 0.
defaults:
  - override /hydra/sweeper: optuna

hydra:
  sweeper:
    direction: maximize
    n_trials: 20
    n_jobs: 1
    sampler:
      seed: 0 # so that a stopped search proposes the same trials when it is continued
      n_startup_trials: 5
    params: # add or replace one on the command line: 'optim.lr=tag(log, interval(1e-3, 1e-2))'
      optim.lr: tag(log, interval(1e-4, 2e-2))
      optim.weight_decay: tag(log, interval(1e-4, 1e-1))
