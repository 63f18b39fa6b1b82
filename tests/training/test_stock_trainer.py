"""The module and the DataModule under a Trainer that we didn't build."""

import lightning as L
import pytest
import torch
from helpers import rows_of, train_here
from lightning.pytorch.callbacks import EarlyStopping, LearningRateMonitor, ModelCheckpoint
from lightning.pytorch.loggers import CSVLogger
from lightning.pytorch.tuner import Tuner

from yolov1 import build, load_config
from yolov1.training import DetectionModule
from yolov1.weights.file import read_tensors
from yolov1.weights.header import read_header

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore")]


@pytest.fixture
def recipe(smoke):
    chosen = ["optim.backbone_share=0.5", "optim.ema_decay=0.9", "data.batch_size=4", "data.val_split=null"]
    return [*smoke, *chosen, "trainer.precision=32-true", "data.num_workers=0"]


def stock(**options):
    return L.Trainer(accelerator="cpu", enable_progress_bar=False, **options)


def test_it_trains_the_same_weights_as_train_py(recipe, here):
    train_here(here / "ours", *recipe)
    module, datamodule = build(load_config(*recipe))
    stock(max_epochs=2).fit(module, datamodule)
    module.save("stock.safetensors")
    torch.testing.assert_close(read_tensors(here / "stock.safetensors"), read_tensors(here / "ours"), rtol=0, atol=0)


def test_stock_callbacks_loggers_and_checkpoints_work(recipe, here):
    config = load_config(*recipe, "data.val_split=val")
    module, datamodule = build(config)
    best = ModelCheckpoint(monitor="val_map", mode="max", save_last=True)
    callbacks = [EarlyStopping("val_map", mode="max", min_delta=1, patience=1), best, LearningRateMonitor()]
    trainer = stock(max_epochs=9, callbacks=callbacks, logger=CSVLogger(".", "", ""), log_every_n_steps=1)
    trainer.fit(module, datamodule)
    assert trainer.current_epoch == 2
    assert {"loss", "loss_centre", "lr", "val_map"} <= rows_of(here / "metrics.csv")[0].keys()
    assert list(trainer.test(module, datamodule, verbose=False)[0]) == ["test_map"]
    assert len(trainer.predict(module, datamodule)[0]) == 4

    trainer.save_checkpoint("final.ckpt")
    loaded, images = DetectionModule.load_from_checkpoint("final.ckpt").eval(), torch.randint(256, (2, 112, 112, 3))
    assert torch.equal(loaded(images), module.eval()(images))
    torch.testing.assert_close(loaded(images.permute(0, 3, 1, 2) / 255), module(images))
    loaded.save("loaded.safetensors")
    assert read_header(here / "loaded.safetensors").step == trainer.global_step == 8

    (resumed := stock(max_epochs=3, logger=False)).fit(*build(config), ckpt_path=best.best_model_path)
    assert resumed.global_step == 12


def test_the_tuner_finds_a_rate_that_training_then_uses(recipe, here):
    module, datamodule = build(load_config(*recipe))
    trainer = stock(max_epochs=9, logger=False)
    found = Tuner(trainer).lr_find(module, datamodule, min_lr=1e-5, num_training=30).suggestion()
    trainer.fit(module, datamodule)
    assert max(trainer.lr_scheduler_configs[0].scheduler.base_lrs) == found != 3e-3
    assert trainer.global_step == 36


def test_the_tuner_finds_a_batch_size_that_training_then_uses(recipe, here):
    module, datamodule = build(load_config(*recipe))
    trainer = stock(max_epochs=2, logger=False)
    found = Tuner(trainer).scale_batch_size(module, datamodule=datamodule, max_trials=4)
    trainer.fit(module, datamodule)
    assert len(next(iter(trainer.train_dataloader)).images) == found == 16
    assert (trainer.accumulate_grad_batches, trainer.global_step) == (1, 2 * 32 // found)


def test_the_datamodule_loads_without_a_trainer(smoke, tmp_path):
    _, datamodule = build(load_config(*smoke, "data.num_workers=0"))
    datamodule.prepare_data()
    datamodule.setup("fit")
    for loader in (datamodule.train_dataloader(), datamodule.val_dataloader(), datamodule.test_dataloader()):
        assert [batch.images.shape for batch in loader] == [(8, 112, 112, 3)] * 4
