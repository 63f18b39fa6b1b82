"""Two real processes on the CPU."""

import os
import shutil
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pytest
import torch
from helpers import (
    FIXTURES,
    TRAIN,
    TRAIN_PY,
    TWO_RANKS,
    column_of,
    evaluate,
    finish,
    free_port,
    refusal,
    run,
    split_of,
    started,
    summary_of,
)

from yolov1.core.detections import Detections
from yolov1.training.metric import DetectionAP
from yolov1.weights.file import read_tensors

pytestmark = pytest.mark.slow

STORED = FIXTURES / "format-1/tiny"


@pytest.mark.parametrize(("command", "images"), [(TRAIN_PY, 5), (TRAIN, 1)])
def test_two_ranks_score_as_one_process_does(command, images, shapes, tmp_path):
    root = shutil.copytree(shapes, tmp_path / "shapes", copy_function=os.symlink)
    for split in ("val", "test"):
        (file := root / f"ImageSets/Main/{split}.txt").unlink()
        file.write_text("".join(f"{split}_{number:04}\n" for number in range(images)))
    trained = [f"model.weights={STORED}", "model.neck.width=16", "optim.lr=1e-4", "optim.ema_decay=0.5"]

    result = run(
        *command, "experiment=smoke", "data.root=shapes", *trained, *TWO_RANKS, "trainer.accelerator=cpu", cwd=tmp_path
    )

    (folder,) = (tmp_path / "logs/runs").iterdir()
    assert result.stdout.count("8 images a step (4 x 2 device(s)") == 1
    for split in ("val", "test"):
        alone = evaluate("--weights", folder, "--data", root, "--split", split)
        assert summary_of(folder)[f"{split}_map"] == pytest.approx(alone["map"], abs=1e-9)
        assert alone["map"] > 0
        assert summary_of(folder)["splits"][split].endswith(f" {images} images")


def score_with_one_empty_rank(rank, store):
    torch.distributed.init_process_group("gloo", f"file://{store}", rank=rank, world_size=2)
    split = split_of([[(0, (0, 0, 9, 9), False)]] * 2)
    hit = Detections(np.array([[0.0, 0, 9, 9]]), np.array([0.9]), np.array([0]), split.classes)
    for finder in (0, 1):
        metric = DetectionAP(split)
        metric.update([rank], [hit[[rank == finder]]])
        assert metric.scores().map == 0.5
    torch.distributed.destroy_process_group()


def test_a_rank_that_detects_nothing(tmp_path):
    with ExitStack() as stack:
        ranks = [
            stack.enter_context(
                started(sys.executable, __file__, rank, tmp_path / "store", env={"PYTHONPATH": str(FIXTURES.parent)})
            )
            for rank in (0, 1)
        ]
        assert [finish(rank).returncode for rank in ranks] == [0, 0]


def test_a_step_means_the_same_on_two_ranks_with_accumulation(smoke, tmp_path):
    exact = [*smoke, "model.batch_norm=false", "optim=paper", "trainer.precision=32-true", "data.val_split=null"]
    run(*TRAIN, *exact, f"hydra.run.dir={tmp_path / 'one'}")
    run(*TRAIN, *exact, *TWO_RANKS, "data.batch_size=2", f"hydra.run.dir={tmp_path / 'two'}")
    torch.testing.assert_close(read_tensors(tmp_path / "two"), read_tensors(tmp_path / "one"), atol=1e-5, rtol=0)
    assert column_of(tmp_path / "two", "loss") == pytest.approx(column_of(tmp_path / "one", "loss"), rel=1e-4)


def test_two_torchrun_nodes_end_together_by_the_clock_and_only_the_first_writes(smoke, tmp_path):
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nnodes=2", "--master-addr=127.0.0.1"]
    torchrun += [f"--master-port={free_port()}"]
    nodes = ["trainer=ddp", "trainer.devices=1", "trainer.num_nodes=2"]
    by_clock = ["trainer.max_epochs=null", "trainer.max_time=00:00:00:03"]
    folders = [tmp_path / "first", tmp_path / "second"]
    with ExitStack() as stack:
        processes = []
        for node, folder in enumerate(folders):
            folder.mkdir()
            command = [*torchrun, f"--node-rank={node}", TRAIN_PY[1], *smoke, *nodes, *by_clock]
            processes.append(stack.enter_context(started(*command, cwd=folder)))
        first, second = (finish(process) for process in processes)
    (folder,) = (folders[0] / "logs/runs").iterdir()
    assert summary_of(folder)["device"].startswith("2 x CPU")
    assert "mAP" in first.stdout
    assert "mAP" not in second.stdout
    assert list(folders[1].iterdir()) == []


def test_two_slurm_tasks(smoke, tmp_path):
    job = {"SLURM_NTASKS": "2", "SLURM_NTASKS_PER_NODE": "2", "SLURM_JOB_NAME": "yolo", "SLURM_NODEID": "0"}
    job |= {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(free_port())}
    with ExitStack() as stack:
        tasks = [
            stack.enter_context(
                started(*TRAIN, *smoke, *TWO_RANKS, cwd=tmp_path, env={**job, "SLURM_PROCID": n, "SLURM_LOCALID": n})
            )
            for n in "01"
        ]
        for task in tasks:
            finish(task)
    (folder,) = (tmp_path / "logs/runs").iterdir()
    assert summary_of(folder)["device"].startswith("2 x CPU")


def test_torchrun_inside_a_slurm_job_has_its_own_world(smoke, tmp_path):
    job = {
        "SLURM_NTASKS": "1",
        "SLURM_JOB_NAME": "yolo",
        "SLURM_NODEID": "0",
        "SLURM_PROCID": "0",
        "SLURM_LOCALID": "0",
    }
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2", "--master-addr=127.0.0.1"]
    run(
        *torchrun,
        f"--master-port={free_port()}",
        TRAIN_PY[1],
        *smoke,
        *TWO_RANKS,
        "hydra.run.dir=run",
        cwd=tmp_path,
        env=job,
    )
    assert summary_of(tmp_path / "run")["device"].startswith("2 x CPU")


def test_spawned_ranks_train_validate_and_test_and_leave_no_weights_behind(smoke, tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", scratch := tempfile.mkdtemp())  # short, since it holds sockets
    run(*TRAIN, *smoke, *TWO_RANKS, "trainer.strategy=ddp_spawn", "optim.ema_decay=0.9", f"hydra.run.dir={tmp_path}")
    summary = summary_of(tmp_path)
    assert (summary["status"], summary["steps"], summary["device"][:7]) == ("finished", 8, "2 x CPU")
    assert column_of(tmp_path, "test_map") == [summary["test_map"]]
    assert not list(Path(scratch).rglob("*.ckpt"))
    shutil.rmtree(scratch)


def test_synchronised_batch_norm_is_refused_on_a_cpu(smoke, tmp_path):
    assert "needs GPUs" in refusal(*TRAIN, *smoke, *TWO_RANKS, "trainer.sync_batchnorm=true", cwd=tmp_path)


if __name__ == "__main__":
    score_with_one_empty_rank(int(sys.argv[1]), sys.argv[2])
