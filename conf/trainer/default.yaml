# Arguments of Lightning's Trainer. Add any other with a plus: +trainer.profiler=simple
accelerator: auto
devices: 1
num_nodes: 1
strategy: auto
precision: auto # bf16-mixed where the hardware computes in it, else 32-true
sync_batchnorm: false
accumulate_grad_batches: null # null: as many as reach optim.batch_size
deterministic: false

# The run ends at the first of these, and the schedule fits itself to that.
max_epochs: 135
max_steps: -1
max_time: null # DD:HH:MM:SS

check_val_every_n_epoch: 1 # auto: 8 times in the run
limit_train_batches: null
limit_val_batches: null
log_every_n_steps: 10
enable_progress_bar: true
