import os
import shutil
import sys
import tarfile
from pathlib import Path

import pytest
from hypothesis import settings

from yolov1.core.process import stop_calls_home
from yolov1.data.datasets.download import extract_files

stop_calls_home()
os.environ["OMP_NUM_THREADS"] = "1"  # test processes run side by side
if int(os.environ.get("HF_HUB_ETAG_TIMEOUT", 0)) > 2_000_000:  # seconds, over which the hub's HTTP client overflows
    os.environ["HF_HUB_ETAG_TIMEOUT"] = "2000000"
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def own_cache(tmp_path_factory):
    os.environ["YOLOV1_CACHE"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="session")
def shapes(tmp_path_factory):
    from yolov1.data.datasets.shapes import Shapes

    root = tmp_path_factory.mktemp("data") / "shapes"
    Shapes(root).prepare()
    return root


@pytest.fixture(scope="session")
def smoke(shapes):
    """The overrides of a run that takes seconds."""
    return ["experiment=smoke", f"data.root={shapes}", "trainer.accelerator=cpu"]


@pytest.fixture
def here(tmp_path, monkeypatch):
    """A working folder of its own, from which `mine` is imported afresh."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    yield tmp_path
    sys.modules.pop("mine", None)


@pytest.fixture(scope="session")
def voc_cases(tmp_path_factory):
    """VOC2007's test labels, two detectors' result files, and the devkit's scores for them."""
    if "YOLOV1_TEST_DATA" not in os.environ:
        pytest.skip("YOLOV1_TEST_DATA doesn't name the folder that holds voc-cases")
    folder = tmp_path_factory.mktemp("voc-cases")
    for file in Path(os.environ["YOLOV1_TEST_DATA"], "voc-cases").iterdir():
        if file.name.endswith(".tar.xz"):
            with tarfile.open(file) as tar:
                extract_files(tar, folder)
        else:
            (folder / file.name).write_bytes(file.read_bytes())
    return folder


@pytest.fixture(scope="module")
def playwright():
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=30_000)
    with sync_playwright() as started:
        yield started


@pytest.fixture(scope="module")
def chromium(playwright):
    """A function that starts the browser with further arguments."""
    if not (path := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("Chromium is not installed")
    return lambda *arguments: playwright.chromium.launch(executable_path=path, args=arguments)
