"""Everything that knows Lightning, torchmetrics, W&B or Hydra."""
