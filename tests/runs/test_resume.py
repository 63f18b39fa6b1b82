"""A run that is stopped, killed or starved, and then continued."""

import os
import random
import resource
import shlex
import shutil
import signal
import time

import pytest
import torch
from helpers import (
    TRAIN,
    TWO_RANKS,
    column_of,
    refusal,
    rows_of,
    run,
    run_until_signal,
    started,
    summary_of,
    wait_for,
)

from yolov1.weights.file import load_network, save_weights
from yolov1.weights.header import read_header

pytestmark = pytest.mark.slow

KILLS = int(os.environ.get("YOLOV1_TEST_KILLS", "3"))

# Four epochs of four steps of two batches, with workers, augmentation, dropout and a moving average.
EVERYTHING = [
    *("trainer.max_epochs=4", "data.batch_size=4", "data.num_workers=2", "optim.ema_decay=0.9"),
    *("model/head=fully_connected", "model.head.width=32", "model.neck.width=16", "trainer.log_every_n_steps=1"),
]


def checkpoint_of(folder):
    return torch.load(folder / "last.ckpt", weights_only=True)


def assert_identical(folder, expected):
    ours, theirs = checkpoint_of(folder), checkpoint_of(expected)
    torch.testing.assert_close(ours["state_dict"], theirs["state_dict"], rtol=0, atol=0)
    assert (folder / "model.safetensors").read_bytes() == (expected / "model.safetensors").read_bytes()
    timeless = [[{**row, "images_per_second": 0} for row in rows_of(f / "metrics.csv")] for f in (folder, expected)]
    assert timeless[0] == timeless[1]
    for key in ("status", "scores", "epochs", "steps", "best_step"):
        assert summary_of(folder)[key] == summary_of(expected)[key]


@pytest.fixture(scope="module")
def uninterrupted(tmp_path_factory, smoke):
    folder = tmp_path_factory.mktemp("uninterrupted")
    run(*TRAIN, *smoke, *EVERYTHING, f"hydra.run.dir={folder}", cold=True)
    return folder


def test_stopping_anywhere_changes_nothing(uninterrupted, smoke, tmp_path):
    folder = tmp_path / "lr=0.1 run"
    result = run_until_signal(2, signal.SIGTERM, *smoke, *EVERYTHING, f"hydra.run.dir='{folder}'")
    assert result.returncode == 128 + signal.SIGTERM
    assert (checkpoint_of(folder)["global_step"], summary_of(folder)["status"]) == (2, "interrupted")
    program, command, resume = shlex.split(result.stdout.partition("To continue: ")[2])
    assert [program, command, resume] == ["yolov1", "train", f"resume={folder}"]

    # At the end of an epoch, inside a later one, and on the very last step.
    for steps, total, number in ((6, 8, signal.SIGINT), (3, 11, signal.SIGINT), (5, 16, signal.SIGTERM)):
        assert run_until_signal(steps, number, resume).returncode == 128 + number
        assert checkpoint_of(folder)["global_step"] == total
    run(*TRAIN, resume)
    assert_identical(folder, uninterrupted)


def test_the_seed_decides_the_weights_and_the_workers_do_not(uninterrupted, smoke, tmp_path):
    run(*TRAIN, *smoke, *EVERYTHING, "data.num_workers=0", f"hydra.run.dir={tmp_path / 'same'}")
    run(*TRAIN, *smoke, *EVERYTHING, "seed=1", f"hydra.run.dir={tmp_path / 'other'}")
    assert_identical(tmp_path / "same", uninterrupted)
    assert column_of(tmp_path / "other", "loss") != column_of(uninterrupted, "loss")
    averaged, current = (checkpoint_of(uninterrupted)[key] for key in ("state_dict", "current_model_state"))
    assert not torch.equal(averaged["network.head.fc1.weight"], current["network.head.fc1.weight"])


def test_two_ranks_stop_and_continue_exactly(smoke, tmp_path):
    settings = [*smoke, *EVERYTHING, *TWO_RANKS, "data.batch_size=2", "data.num_workers=1"]
    run(*TRAIN, *settings, f"hydra.run.dir={tmp_path / 'whole'}", cold=True)
    folder = tmp_path / "parts"
    result = run_until_signal(3, signal.SIGTERM, *settings, f"hydra.run.dir={folder}", to="process")
    assert result.stdout.count("To continue") == 1
    assert run_until_signal(3, signal.SIGINT, f"resume={folder}").returncode == 128 + signal.SIGINT
    assert checkpoint_of(folder)["global_step"] == 6
    assert "2 device(s)" in refusal(*TRAIN, f"resume={folder}", "trainer.devices=1")
    run(*TRAIN, f"resume={folder}")
    assert_identical(folder, tmp_path / "whole")


def test_a_baseline_continues_exactly(smoke, tmp_path):
    """Faster R-CNN, which draws its regions at random."""
    settings = [*smoke, "model=faster_rcnn", "data.limit=16", "trainer.log_every_n_steps=1"]
    run(*TRAIN, *settings, f"hydra.run.dir={tmp_path / 'whole'}", cold=True)
    run_until_signal(3, signal.SIGTERM, *settings, f"hydra.run.dir={tmp_path / 'parts'}")
    assert "Resuming after step 3" in run(*TRAIN, f"resume={tmp_path / 'parts'}").stdout
    assert_identical(tmp_path / "parts", tmp_path / "whole")


def test_kill_9_always_leaves_a_checkpoint_that_resumes(uninterrupted, smoke, tmp_path):
    moments = random.Random(0)
    checkpoint, partial = tmp_path / "last.ckpt", tmp_path / ".last.ckpt.partial"
    arguments = [*smoke, *EVERYTHING, "checkpoint.every_minutes=1e-9", f"hydra.run.dir={tmp_path}"]
    mid_epoch = cut_short = 0
    for kill in range(KILLS):
        before = checkpoint.stat().st_mtime_ns if checkpoint.exists() else None
        with started(*TRAIN, *arguments) as process:
            wait_for(lambda before=before: checkpoint.exists() and checkpoint.stat().st_mtime_ns != before, process)
            if kill % 2:
                time.sleep(moments.uniform(0, 0.1))
            else:
                wait_for(partial.exists, process)
        cut_short += partial.exists()
        step = checkpoint_of(tmp_path)["global_step"]
        mid_epoch += step % 4 != 0
        arguments = [f"resume={tmp_path}"]
        if step > 10:  # near the end, so finish, and go round again
            run(*TRAIN, *arguments)
            assert_identical(tmp_path, uninterrupted)
            for file in tmp_path.iterdir():
                if file.name != "config.yaml":
                    file.unlink()
    run(*TRAIN, *arguments)
    assert_identical(tmp_path, uninterrupted)
    assert mid_epoch
    print(f"{KILLS} kills, {cut_short} of them during a save")


@pytest.fixture(scope="module")
def stopped_once(tmp_path_factory, smoke):
    folder = tmp_path_factory.mktemp("stopped")
    run_until_signal(4, signal.SIGTERM, *smoke, f"hydra.run.dir={folder}")
    return folder


@pytest.fixture
def stopped(stopped_once, tmp_path):
    """A run that was stopped after the first of its two epochs, and then moved."""
    return shutil.copytree(stopped_once, tmp_path / "run")


def test_a_worse_epoch_does_not_replace_the_best_weights(stopped):
    save_weights(
        stopped / "model.safetensors",
        load_network(stopped),
        **dict(read_header(stopped)) | {"scores": {"val_map": 0.99}},
    )
    best = (stopped / "model.safetensors").read_bytes()
    run(*TRAIN, f"resume={stopped}")
    assert (stopped / "model.safetensors").read_bytes() == best
    assert [summary_of(stopped)[key] for key in ("val_map", "best_step", "steps")] == [0.99, 4, 8]


def test_a_full_disk_is_an_error_and_spares_the_checkpoint(stopped):
    before = (stopped / "last.ckpt").read_bytes()
    room = len(before) // 2
    limit = {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))}
    assert f"Could not write {stopped / 'last.ckpt'}" in refusal(*TRAIN, f"resume={stopped}", **limit)
    assert (stopped / "last.ckpt").read_bytes() == before
    assert summary_of(stopped)["status"] == "failed"
    run(*TRAIN, f"resume={stopped}")
    assert summary_of(stopped)["status"] == "finished"


def test_a_folder_that_cannot_be_made_is_an_error(smoke, tmp_path):
    (tmp_path / "file").touch()
    assert str(tmp_path / "file") in refusal(*TRAIN, *smoke, f"hydra.run.dir={tmp_path / 'file' / 'run'}")


def test_divergence_stops_the_run_and_spares_its_files(stopped):
    config = stopped / "config.yaml"
    config.write_text(config.read_text().replace("lr: 0.003", "lr: 1.0e+30"))
    before = [(stopped / name).read_bytes() for name in ("last.ckpt", "model.safetensors")]
    assert "diverged: the loss" in refusal(*TRAIN, f"resume={stopped}")
    assert [(stopped / name).read_bytes() for name in ("last.ckpt", "model.safetensors")] == before


def test_a_resumed_run_keeps_its_settings(stopped):
    assert "drop optim.lr=1" in refusal(*TRAIN, f"resume={stopped}", "optim.lr=1")


def test_files_that_name_code_are_refused_and_not_run(stopped, tmp_path):
    class MakesAFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    torch.save({**checkpoint_of(stopped), "extra": MakesAFolder()}, stopped / "last.ckpt")
    assert "refused" in refusal(*TRAIN, f"resume={stopped}")
    config = (stopped / "config.yaml").read_text()
    for line in (f"extra: !!python/object/apply:os.mkdir [{tmp_path / 'ran'}]", "_target_: os.mkdir"):
        (stopped / "config.yaml").write_text(f"{config}{line}\n")
        assert "config.yaml" in refusal(*TRAIN, f"resume={stopped}")
    assert not (tmp_path / "ran").exists()


def test_a_run_by_the_clock_keeps_its_time_and_completes_its_schedule(smoke, tmp_path):
    by_clock = ["trainer.max_epochs=null", "trainer.max_time=00:00:00:06", "trainer.log_every_n_steps=1"]
    run_until_signal(6, signal.SIGTERM, *smoke, *by_clock, f"hydra.run.dir={tmp_path}")
    spent, rates = summary_of(tmp_path)["training_seconds"], column_of(tmp_path, "lr")
    run(*TRAIN, f"resume={tmp_path}")
    following = column_of(tmp_path, "lr")[len(rates) :]
    assert following[0] <= 3e-3 * (1 - (spent - 0.05) / 6)
    assert following[-1] < max(rates + following) / 3
    assert summary_of(tmp_path)["training_seconds"] >= 6
