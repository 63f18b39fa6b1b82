# One SLURM job for each job of a sweep. Needs the slurm extra. Add hydra.launcher.partition=... as your cluster asks.
defaults:
  - submitit_slurm

nodes: ${trainer.num_nodes}
tasks_per_node: ${trainer.devices} # a number here, also with trainer=ddp
gpus_per_node: ${trainer.devices}
cpus_per_task: 16
mem_gb: 64
timeout_min: 1440
max_num_timeout: 10 # a job that runs out of time is requeued, and resumes
