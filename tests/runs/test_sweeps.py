import os
import signal

import numpy as np
import pytest
import yaml
from helpers import (
    SHAPES_RUN,
    TRAIN,
    TRAIN_PY,
    TWO_RANKS,
    YOLOV1,
    contents_of,
    finish,
    refusal,
    rows_of,
    run,
    started,
    summary_of,
    wait_for,
)

pytestmark = pytest.mark.slow


def test_failed_jobs_are_marked_and_the_rest_are_ranked(smoke, tmp_path):
    sweep = [*TRAIN_PY, "-m", *smoke, "data.limit=200", f"hydra.sweep.dir={tmp_path}"]
    result = run(*sweep, "optim.lr=1e30,1e-7,-1,3e-3", succeeds=False)

    rows = rows_of(tmp_path / "sweep.csv")
    assert [(row["job"], row["status"]) for row in rows] == [
        *(("3", "finished"), ("1", "finished"), ("0", "failed"), ("2", "failed"))
    ]
    assert (rows[0]["optim.lr"], rows[0]["protocol"]) == ("0.003", "voc12")
    assert float(rows[0]["val_map"]) == summary_of(tmp_path / "3")["val_map"] > float(rows[1]["val_map"])
    assert "diverged" in rows[2]["error"]
    assert "optim.lr" in rows[3]["error"]
    assert summary_of(tmp_path / "3")["test_map"] is None
    assert "val_map" in result.stdout

    before = contents_of(tmp_path)
    assert "holds other runs" in refusal(*sweep, "optim.lr=1,2")
    assert contents_of(tmp_path) == before


def test_a_job_that_is_killed_fails_alone_and_a_stopped_sweep_continues(smoke, tmp_path):
    sweep = [*TRAIN, "-m", *smoke, "trainer.max_epochs=8", "seed=0,1", f"hydra.sweep.dir={tmp_path}"]
    with started(*sweep) as process:
        wait_for((tmp_path / "0/last.ckpt").exists, process)
        os.kill(int(run("pgrep", "-P", process.pid).stdout), signal.SIGKILL)
        wait_for((tmp_path / "1/last.ckpt").exists, process)
        process.terminate()
        assert "To continue the sweep" in finish(process, succeeds=False).stdout
    assert process.returncode == 128 + signal.SIGTERM
    assert [summary_of(tmp_path / job)["status"] for job in "01"] == ["failed", "interrupted"]

    assert run(*sweep).stdout.count("Resuming after step") == 2
    assert [row["status"] for row in rows_of(tmp_path / "sweep.csv")] == ["finished"] * 2


def test_a_sweep_of_two_rank_jobs_trains_each_once(smoke, tmp_path):
    result = run(*TRAIN, "-m", *smoke, *TWO_RANKS, "optim.lr=1e30,1e-3", f"hydra.sweep.dir={tmp_path}", succeeds=False)
    assert result.stdout.count("x 2 device(s)") == 2
    assert "diverged" in summary_of(tmp_path / "0")["error"]
    assert [(row["job"], row["status"]) for row in rows_of(tmp_path / "sweep.csv")] == [
        ("1", "finished"),
        ("0", "failed"),
    ]


def test_seeds_end_with_a_mean_and_spread_and_compare_takes_the_sweep(smoke, tmp_path):
    trained = [f"model.weights={SHAPES_RUN}", "model.neck.width=16", "optim.lr=1e-3", "name=try"]
    shown = run(*TRAIN, "-m", *smoke, *trained, "seed=0,1", "hydra.sweep.dir=sweep", cwd=tmp_path).stdout
    scores = [summary_of(tmp_path / f"sweep/try_{job}")["val_map"] for job in "01"]
    (row,) = rows_of(tmp_path / "sweep/seeds.csv")
    assert [float(value) for value in row.values()] == pytest.approx([2, np.mean(scores), np.std(scores, ddof=1)])
    assert "mean val_map" in shown
    assert "try_1 seed=1" in run(*YOLOV1, "compare", "sweep", "--out", "out", cwd=tmp_path).stdout
    assert all(f"try_{job} seed={job}" in (tmp_path / "out/curves.svg").read_text() for job in "01")


def test_optuna_gets_each_score_and_survives_a_failed_trial(smoke, tmp_path):
    search = ["hparams_search=optuna", "hydra.sweeper.n_trials=3", "optim.lr=choice(-1,1e-4)", "hydra.sweep.dir=sweep"]
    run(*TRAIN, *smoke, f"model.weights={SHAPES_RUN}", "model.neck.width=16", *search, cwd=tmp_path)
    rows = rows_of(tmp_path / "sweep/sweep.csv")
    assert {row["status"] for row in rows} == {"finished", "failed"}
    best = yaml.safe_load((tmp_path / "sweep/optimization_results.yaml").read_text())
    assert best["best_value"] == float(rows[0]["val_map"]) > 0.3


def test_a_search_can_be_shown_without_running_it(tmp_path):
    shown = run(*TRAIN, "hparams_search=optuna", "--cfg", "hydra", "--package", "hydra.sweeper", cwd=tmp_path).stdout
    assert yaml.safe_load(shown)["n_trials"] == 20
    assert not list(tmp_path.iterdir())


def test_a_sweep_with_an_interpolation_resolves_it_and_can_be_continued(smoke, tmp_path):
    sweep = [*TRAIN, "-m", *smoke, "optim.weight_decay=${optim.lr}", f"hydra.sweep.dir={tmp_path}"]
    run(*sweep)
    config = yaml.safe_load((tmp_path / "0/config.yaml").read_text())
    assert config["optim"]["weight_decay"] == config["optim"]["lr"]
    assert "has already finished" in run(*sweep).stdout


def test_submitit_runs_the_jobs(smoke, tmp_path):
    names = "+trainer.profiler=null,'=1+1'"  # the second is no profiler, and would be a formula in a spreadsheet
    run(
        *TRAIN_PY,
        "-m",
        *smoke,
        "hydra/launcher=submitit_local",
        names,
        "hydra.sweep.dir=sweep",
        cwd=tmp_path,
        succeeds=False,
    )
    good, bad = rows_of(tmp_path / "sweep/sweep.csv")
    assert (good["status"], bad["status"]) == ("finished", "failed")
    assert not bad["trainer.profiler"].startswith("=")


def test_the_slurm_launcher_asks_for_what_the_trainer_uses(smoke, tmp_path):
    """The real launcher, which stops where it would call `sbatch`, after writing the script for it."""
    (tmp_path / "srun").touch(0o755)  # submitit looks for one
    sweep = ["-m", *smoke, "hydra/launcher=slurm", "trainer=ddp", "trainer.devices=4", "hydra.sweep.dir=sweep"]
    with started(*TRAIN, *sweep, cwd=tmp_path, env={"PATH": str(tmp_path)}) as process:
        process.communicate()
    (script,) = tmp_path.glob("sweep/.submitit/.submission_file_*.sh")
    expected = {"#SBATCH --ntasks-per-node=4", "#SBATCH --gpus-per-node=4", "#SBATCH --nodes=1"}
    assert expected <= set(script.read_text().splitlines())
