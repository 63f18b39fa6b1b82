import os
import signal

import numpy as np
import pytest
import torch
from helpers import SHAPES_RUN, TRAIN, TWO_RANKS, run, run_until_signal, spec_for, summary_of, train_here
from hypothesis import given
from hypothesis import strategies as st

from yolov1 import Detector, UserError, build, load_config
from yolov1.data.transforms.feature_maps import FeaturePipeline
from yolov1.evaluation.scores import evaluate
from yolov1.inference.evaluating import detect_split
from yolov1.models.network import Network
from yolov1.weights.file import load_network, read_tensors, save_weights


@pytest.fixture
def cached(smoke, tmp_path, monkeypatch):
    """The overrides of a run on the cached features of a backbone that knows shapes."""
    monkeypatch.setenv("YOLOV1_CACHE", str(tmp_path / "cache"))
    return [*smoke, f"model.weights={SHAPES_RUN}", "model.neck.width=16", "model.cache_features=true", "optim.lr=1e-3"]


def entries(tmp_path):
    return sorted(tmp_path.glob("cache/features/*/[!.]*"))


@given(st.integers(0, 10**6))
def test_boxes_stay_on_their_cells(seed):
    cells = np.zeros((20, 20, 1), np.float16)
    cells[6:12, 4:14] = 1
    pipeline = FeaturePipeline(0.15, flip=True)
    (moved,), (box,), _ = pipeline([cells], np.array([[4, 6, 14, 12]]) / 20, np.array([0]), np.random.default_rng(seed))
    rows, columns, _ = np.nonzero(moved)
    np.testing.assert_allclose(20 * box, [columns.min(), rows.min(), columns.max() + 1, rows.max() + 1], atol=1e-6)


@given(st.integers(0, 10**6), st.floats(5, 15))
def test_an_edge_keeps_its_place_within_its_cell(seed, edge):
    cells = np.tile(np.arange(20, dtype=np.float16)[:, None], (20, 1, 1))  # each holds its column
    boxes, rng = np.array([[edge, 2, 18, 18]]) / 20, np.random.default_rng(seed)
    (moved,), (box,), _ = FeaturePipeline(0.15)([cells], boxes, np.array([0]), rng)
    if len(columns := np.flatnonzero(moved[10, :, 0] == int(edge))):
        assert (20 * box[0] - columns[0]) / len(columns) == pytest.approx(edge % 1, abs=1e-6)


@pytest.mark.parametrize(
    "neck", ["model=tiny", "model=mobile_yolo model/backbone=tiny model.neck.strides=[8] model.weights=null"]
)
def test_cached_features_give_the_outputs_that_pixels_give(cached, neck):
    module, data = build(load_config(*cached, *neck.split(), "data.num_workers=0"))
    data.prepare_data()
    features = next(iter(data.val_dataloader())).images
    assert [each.shape[1] for each in features] == ([7] if neck == "model=tiny" else [14, 7])
    data.features = None
    torch.testing.assert_close(
        module.eval()(features), module(next(iter(data.val_dataloader())).images), atol=5e-3, rtol=0
    )


@pytest.mark.parametrize(("cores", "workers"), [(2, 0), (8, 1)])
def test_a_cpu_with_few_cores_reads_features_without_a_worker(cached, monkeypatch, cores, workers):
    monkeypatch.setattr("yolov1.training.hardware.available_cores", lambda: cores)
    _, data = build(load_config(*cached, "data.num_workers=null"))
    data.prepare_data()
    assert data.val_dataloader().num_workers == workers


@pytest.mark.slow
def test_a_run_fills_the_cache_once_resumes_exactly_and_saves_a_whole_detector(cached, shapes, tmp_path):
    summary = train_here(tmp_path / "whole", *cached)
    before = {file: file.stat().st_mtime_ns for file in entries(tmp_path)}
    assert len(before) == 3 * 32
    cut, lost = list(before)[:2]
    cut.write_bytes(cut.read_bytes()[:100]), lost.unlink()

    stopped = run_until_signal(3, signal.SIGTERM, *cached, f"hydra.run.dir={tmp_path / 'parts'}")
    run(*TRAIN, f"resume={tmp_path / 'parts'}")
    assert "Colour changes, zoom and mosaic can't apply" in stopped.stdout
    assert [file for file in entries(tmp_path) if file.stat().st_mtime_ns != before[file]] == [cut, lost]
    weights, start = read_tensors(tmp_path / "whole"), read_tensors(SHAPES_RUN)
    torch.testing.assert_close(read_tensors(tmp_path / "parts"), weights, rtol=0, atol=1e-5)
    assert all(torch.equal(weights[name], start[name]) for name in weights if name.startswith("backbone."))

    split = build(load_config(*cached))[1].splits.val
    assert evaluate(detect_split(Detector.load(tmp_path / "whole", 0.001), split), split).map == pytest.approx(
        summary.val_map, abs=0.01
    )


@pytest.mark.slow
def test_ranks_share_the_cache(cached, tmp_path):
    run(*TRAIN, *cached, *TWO_RANKS, f"hydra.run.dir={tmp_path / 'run'}")
    assert (len(entries(tmp_path)), summary_of(tmp_path / "run")["test_map"] > 0.4) == (3 * 32, True)


def test_other_weights_get_their_own_features_and_the_cache_keeps_to_its_bound(cached, tmp_path):
    def fill(*overrides):
        build(load_config(*cached, "data.feature_cache_gb=1e-3", *overrides))[1].prepare_data()

    fill()
    (first,) = {file.parent for file in entries(tmp_path)}
    with pytest.raises(UserError, match="are in use"):
        fill("model.weights=null")
    os.utime(first, (0, 0))
    fill("model.weights=null")
    assert (first.exists(), len(entries(tmp_path))) == (False, 64)
    with pytest.raises(UserError, match=r"Raise data\.feature_cache_gb"):
        fill("data.limit=200")


@pytest.mark.slow
def test_a_vit_exports_and_takes_another_size(tmp_path):
    small = ["model.backbone.name=test_vit", "model.backbone.blocks=[0,1]", "model.input_size=64", "model.neck.width=8"]
    network = Network(spec_for("model=dino_yolo", *small, "model/head=softmax")).eval()
    save_weights(tmp_path / "model.safetensors", network)
    image = torch.randint(256, (96, 96, 3), dtype=torch.uint8)
    expected = load_network(tmp_path, input_size=96).detect(image[None])
    for ours, torchs in zip(Detector.load(tmp_path, size=96).runtime(image.numpy()), expected, strict=True):
        np.testing.assert_allclose(ours, torchs.detach(), atol=1e-4)
