"""The real client, offline, with what it wrote read back."""

import json
import socket
import sys
from pathlib import Path

import pytest
from helpers import FIXTURES, TRAIN, run

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def nobody_logged_in(monkeypatch, tmp_path):
    for name in ("WANDB_API_KEY", "WANDB_MODE", "WANDB_ERROR_REPORTING", "NO_ALBUMENTATIONS_UPDATE", "CI"):
        monkeypatch.delenv(name, raising=False)
    for name in ("NETRC", "WANDB_CONFIG_DIR", "WANDB_CACHE_DIR", "WANDB_DATA_DIR"):
        monkeypatch.setenv(name, str(tmp_path / name))


def wandb_runs(folder):
    return sorted(folder.glob("wandb/offline-run-*"))


def read_back(wandb_run):
    return json.loads(run(Path(sys.executable).with_name("wandb"), "leet", "summary", wandb_run).stdout)


def test_a_run_logs_everything_and_reaches_for_no_network(smoke, tmp_path):
    trained = [f"model.weights={FIXTURES / 'run-format-1'}", "model.neck.width=16", "optim.lr=1e-5"]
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
    print(json.dumps(written)[:3000])
