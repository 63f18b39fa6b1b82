"""The real client, offline, with what it wrote read back."""

import json
import signal
import socket
import sys
from pathlib import Path

import pytest
import yaml
from helpers import FIXTURES, REPOSITORY, TRAIN, TWO_RANKS, column_of, free_port, run, run_until_signal, summary_of
from wandb.sdk.launch.sweeps.utils import create_sweep_command_args

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def nobody_logged_in(monkeypatch, tmp_path):
    for name in ("WANDB_API_KEY", "WANDB_MODE", "WANDB_ERROR_REPORTING", "NO_ALBUMENTATIONS_UPDATE", "CI"):
        monkeypatch.delenv(name, raising=False)
    for name in ("NETRC", "WANDB_CONFIG_DIR", "WANDB_CACHE_DIR", "WANDB_DATA_DIR"):
        monkeypatch.setenv(name, str(tmp_path / name))


def wandb_runs(folder):
    return sorted(folder.glob("wandb/offline-run-*"))


def leet(*arguments):
    return run(Path(sys.executable).with_name("wandb"), "leet", *arguments).stdout


def read_back(wandb_run):
    return json.loads(leet("summary", wandb_run))


def media(wandb_run, pattern):
    return [json.loads(file.read_text()) for file in (wandb_run / "files/media").glob(pattern)]


def test_a_run_logs_everything_and_reaches_for_no_network(smoke, tmp_path):
    trained = [f"model.weights={FIXTURES / 'format-1/tiny'}", "model.neck.width=16", "optim.lr=1e-5"]
    with socket.create_server(("127.0.0.1", 0)) as proxy:
        address = f"http://127.0.0.1:{proxy.getsockname()[1]}"
        env = dict.fromkeys(("http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY"), address)
        env |= {"no_proxy": None, "NO_PROXY": None}
        run(*TRAIN, *smoke, "hydra.run.dir=plain", cwd=tmp_path, env=env)
        logged = ["logger=wandb", "logger.log_model=true", "hydra.run.dir=run"]
        result = run(*TRAIN, *smoke, *trained, *logged, cwd=tmp_path, env=env)
        proxy.setblocking(False)
        with pytest.raises(BlockingIOError):
            proxy.accept()
    assert not (tmp_path / "plain/wandb").exists()
    assert "wandb sync" in result.stdout

    (wandb_run,) = wandb_runs(tmp_path / "run")
    written = read_back(wandb_run)
    summary = summary_of(tmp_path / "run")
    assert (written["state"], written["config"]["optim"]["lr"]) == ("finished", 1e-5)
    for name in ("loss", "loss_centre", "loss_no_object", "lr", "images_per_second", "val_map", "test_map"):
        column = column_of(tmp_path / "run", name)
        assert (written["history_keys"][name]["count"], written["history_keys"][name]["last"]) == (
            len(column),
            column[-1],
        )
    (table,) = media(wandb_run, "table/test_ap_*")
    assert dict(table["data"]) == summary["test_ap"]
    (curves,) = media(wandb_run, "table/test_precision_recall_*")
    assert {name for _, name, _ in curves["data"]} == set(summary["test_ap"])
    boxes = [box for overlay in media(wandb_run, "metadata/boxes2D/*") for box in overlay["box_data"]]
    assert {(box["domain"], type(box["class_id"])) for box in boxes} == {("pixel", int)}
    assert {box["scores"]["score"] == 1 for box in boxes} == {True, False}  # true boxes and predicted ones
    assert f'name: "model-{written["run_id"]}"' in leet("inspect", wandb_run)


def test_each_job_of_a_two_rank_sweep_has_one_run_in_the_sweeps_group(smoke, tmp_path):
    sweep = ["-m", *smoke, *TWO_RANKS, "logger=wandb", "optim.lr=1e30,1e-3", "hydra.sweep.dir=friday"]
    run(*TRAIN, *sweep, cwd=tmp_path, succeeds=False)
    (diverged,), (finished,) = (wandb_runs(tmp_path / "friday" / job) for job in "01")
    assert [read_back(each)["exit_code"] for each in (diverged, finished)] == [1, 0]
    assert read_back(diverged)["run_id"] != read_back(finished)["run_id"]
    assert all('run_group: "friday"' in leet("inspect", each) for each in (diverged, finished))


def test_a_login_without_a_network_goes_offline(smoke, tmp_path):
    env = {"WANDB_API_KEY": 40 * "0", "WANDB_BASE_URL": f"http://127.0.0.1:{free_port()}", "no_proxy": "127.0.0.1"}
    assert (
        "W&B is offline"
        in run(*TRAIN, *smoke, "logger=wandb", "name=mine", "hydra.run.dir=run", cwd=tmp_path, env=env).stdout
    )
    assert 'display_name: "mine"' in leet("inspect", *wandb_runs(tmp_path / "run"))


def test_a_resumed_job_continues_its_run(smoke, tmp_path):
    run_until_signal(3, signal.SIGTERM, *smoke, "logger=wandb", f"hydra.run.dir={tmp_path / 'run'}", to="process")
    run(*TRAIN, f"resume={tmp_path / 'run'}")
    before, after = map(read_back, wandb_runs(tmp_path / "run"))
    assert before["run_id"] == after["run_id"]
    assert (before["exit_code"], after["exit_code"]) == (1, 0)


@pytest.mark.parametrize("end", ["min", "max"])
def test_the_sweep_files_command_line_trains_and_logs_its_metric(end, smoke, tmp_path):
    sweep = yaml.safe_load((REPOSITORY / "wandb_sweep.yaml").read_text())
    chosen = {key: given[end] if end in given else given["values"][0] for key, given in sweep["parameters"].items()}
    macros = {
        "${env}": [],
        "${interpreter}": [sys.executable],
        "${program}": [REPOSITORY / sweep["program"]],
        "${args_no_hyphens}": create_sweep_command_args({"args": {k: {"value": v} for k, v in chosen.items()}})[
            "args_no_hyphens"
        ],
    }
    command = [part for word in sweep["command"] for part in macros.get(word, [word])]
    small = ["data=shapes", smoke[1], "~data.years", "data.limit=8", "model.input_size=64", "trainer.max_steps=2"]
    run(*command, *small, "hydra.run.dir=run", cwd=tmp_path)
    written = read_back(*wandb_runs(tmp_path / "run"))
    assert written["config"]["optim"]["lr"] == chosen["optim.lr"]
    assert sweep["metric"]["name"] in written["history_keys"]
    assert "test_map" not in written["history_keys"]
