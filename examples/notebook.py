"""Training with a Trainer of your own, cell by cell. Any overrides on the command line are added."""

# %% Compose the config, and build an ordinary LightningModule and LightningDataModule.
import sys

import lightning as L
from lightning.pytorch.callbacks import EarlyStopping

from yolov1 import Detector, build, load_config

config = load_config("experiment=quickstart", *(word for word in sys.argv[1:] if "=" in word and word[0] != "-"))
module, datamodule = build(config)

# %% Look at the data.
datamodule.prepare_data()
datamodule.setup()
batch = next(iter(datamodule.train_dataloader()))
print("images", tuple(batch.images.shape), "output", tuple(module(batch.images).shape))

# %% Train. The schedule fits itself to the Trainer's limits.
trainer = L.Trainer(max_epochs=3, callbacks=[EarlyStopping("val_map", mode="max")], default_root_dir="logs")
trainer.fit(module, datamodule)
print(f"val_map {trainer.callback_metrics['val_map']:.3f}")

# %% Save the weights, and predict with them.
module.save("model.safetensors")
print(Detector.load("model.safetensors")(datamodule.splits.test.records[0].path).names)
