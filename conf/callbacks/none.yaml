# Add one without a file: +callbacks.NAME._target_=lightning.pytorch.callbacks.DeviceStatsMonitor
