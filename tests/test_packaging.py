import shutil
import subprocess
import sys

import pytest
from helpers import PHOTO, REPOSITORY, run, summary_of


@pytest.mark.slow
@pytest.mark.parametrize("route", ["wheel", "git"])
def test_trains_when_installed_away_from_the_checkout(tmp_path, route):
    source, site, work = tmp_path / "source", tmp_path / "site", tmp_path / "work"
    listed = ["git", "ls-files", "--cached", "--others", "--exclude-standard"]
    for name in subprocess.check_output(listed, cwd=REPOSITORY, text=True).splitlines():
        if not (REPOSITORY / name).exists():
            continue
        (source / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(REPOSITORY / name, source / name)
    pip, alone = [sys.executable, "-m", "pip"], ["--no-deps", "--no-index", "--no-build-isolation"]
    if route == "wheel":
        run(*pip, "wheel", *alone, "--wheel-dir", tmp_path, source)
        (package,) = tmp_path.glob("*.whl")
    else:
        for command in (["init"], ["add", "."], ["commit", "--message", "All"]):
            run("git", "-c", "user.name=test", "-c", "user.email=test@example.com", *command, cwd=source)
        package = f"git+{source.as_uri()}"
    run(*pip, "install", *alone, "--target", site, package)
    work.mkdir()

    installed = {"env": {"PYTHONPATH": str(site)}, "cwd": work}
    where = run(sys.executable, "-c", "from yolov1.config.composing import CONF; print(CONF)", **installed)
    assert where.stdout.strip() == str(site / "yolov1" / "conf")
    run(site / "bin" / "yolov1", "train", "experiment=smoke", **installed)
    (folder,) = (work / "logs" / "runs").iterdir()
    assert summary_of(folder)["status"] == "finished"
    for name in ("weights/MODEL_CARD.md", "demo/page/demo.js", "report/page.html"):
        assert (site / "yolov1" / name).is_file()
    photo, cold = PHOTO, {**installed["env"], "YOLOV1_CACHE": str(tmp_path / "cache")}
    assert "person" in run(site / "bin" / "yolov1", "predict", photo, env=cold, cwd=work).stdout
