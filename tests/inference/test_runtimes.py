import copy
import os
import platform
import shutil
import socket
import sys

import numpy as np
import pytest
import torch
from helpers import PHOTO, SHAPES_RUN, YOLOV1, predict, refusal, run, spec_for
from torchvision.ops import box_iou

from yolov1 import Detector
from yolov1.core.decoding import read_image
from yolov1.core.images import resize
from yolov1.inference.compiled import load_onnx, ov
from yolov1.inference.eager import TorchRuntime
from yolov1.inference.loading import X86, load_runtime
from yolov1.models.network import Network
from yolov1.weights.file import load_network, save_weights
from yolov1.weights.header import SHIPPED, SHIPPED_INT8, read_header
from yolov1.weights.transfer import transfer_weights

IMAGE = np.random.default_rng(0).integers(0, 256, (112, 112, 3), np.uint8)
HAS_BFLOAT16 = "BF16" in ov.Core().get_property("CPU", "OPTIMIZATION_CAPABILITIES")


def assert_computes(runtime, network, image=IMAGE):
    expected = network.eval().detect(torch.from_numpy(image)[None])
    for ours, torchs in zip(runtime(image), expected, strict=True):
        np.testing.assert_allclose(ours, torchs.detach(), atol=2e-5)


def assert_finds_the_same(quick, exact):
    """Neighbouring cells nearly tie, so another may win. Each cell's own box must hardly move."""
    found, expected, image = quick(PHOTO), exact(PHOTO), exact.prepare(read_image(PHOTO))
    assert found.names == expected.names == ["person"]
    np.testing.assert_allclose(found.scores, expected.scores, atol=0.05)
    assert box_iou(torch.tensor(found.boxes), torch.tensor(expected.boxes)) > 0.9
    boxes, scores = exact.runtime(image)
    is_object = scores.max(-1) > exact.score
    np.testing.assert_allclose(quick.runtime(image)[0][is_object], boxes[is_object], atol=0.015)


def test_the_cache_is_by_content_and_a_damaged_one_is_made_again(tmp_path, monkeypatch):
    monkeypatch.setenv("YOLOV1_CACHE", str(tmp_path / "cache"))
    network, file = load_network(SHAPES_RUN), tmp_path / "model.safetensors"
    save_weights(file, network)
    assert load_runtime(file, "cpu").name == "OpenVINO"
    (entry,) = tmp_path.glob("cache/*.compiled")
    assert_computes(load_runtime(file, "cpu"), network)
    whole = entry.read_bytes()
    for damaged in (whole[:5000], whole[:50_000] + bytes(200_000) + whole[250_000:]):
        entry.write_bytes(damaged)
        assert_computes(load_runtime(file, "cpu"), network)

    before = file.stat()
    network.head.conv1.bias.data += 1
    save_weights(file, network)
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert_computes(load_runtime(file, "cpu"), network)


def test_the_shipped_graph_is_the_shipped_network_and_a_cold_start_needs_no_torch(tmp_path, monkeypatch):
    monkeypatch.setenv("YOLOV1_CACHE", str(tmp_path))
    script = "import sys, yolov1; yolov1.Detector.load(device='cpu'); print('torch' in sys.modules)"
    assert run(sys.executable, "-c", script).stdout == "False\n"
    photo = resize(read_image(PHOTO), 416, "bilinear")
    assert_computes(load_runtime(None, "cpu", precision="float32"), load_network(SHIPPED), photo)


@pytest.mark.skipif(platform.machine().lower() not in X86, reason="int8 is a default on x86 alone")
def test_int8_is_the_default_for_the_shipped_detector_alone_and_finds_what_float32_finds():
    quick, exact = Detector.load(device="cpu"), Detector.load(device="cpu", precision="float32")
    assert (quick.runtime.precision, exact.runtime.precision) == ("int8", "float32")
    assert_finds_the_same(quick, exact)
    # Else it was made from other weights than those that are shipped.
    stated = read_header(SHIPPED).model_copy(update={"tensor_digest": None})
    assert load_onnx(SHIPPED_INT8.read_bytes(), SHIPPED_INT8).header == stated


def test_bfloat16_is_the_default_for_mobile_yolo_alone_on_a_processor_that_has_it(tmp_path):
    own = shutil.copy(SHIPPED, tmp_path)
    quick, exact = Detector.load(own, device="cpu"), Detector.load(own, device="cpu", precision="float32")
    assert quick.runtime.precision == ("bfloat16" if HAS_BFLOAT16 else "float32")
    assert_finds_the_same(quick, exact)
    assert load_runtime(None, "cpu", size=256).precision == quick.runtime.precision
    assert load_runtime(SHAPES_RUN, "cpu").precision == "float32"


def test_a_precision_is_used_or_refused():
    command = [*YOLOV1, "predict", PHOTO, "--json", "--precision"]
    assert "computes in int8" in refusal(*command, "float32", "--weights", SHIPPED_INT8)
    if HAS_BFLOAT16:
        assert Detector.load(SHAPES_RUN, precision="bfloat16").runtime.precision == "bfloat16"
    else:
        assert "has no bfloat16" in refusal(*command, "bfloat16")


@pytest.mark.parametrize("weights", [None, SHAPES_RUN])
def test_many_pictures_at_once_give_what_each_gives_alone(weights):
    photo, detector = read_image(PHOTO), Detector.load(weights, 0.01, device="cpu")
    pictures = [photo[:, shift:] for shift in range(0, 400, 10)]
    for together, picture in zip(detector(pictures), pictures, strict=True):
        np.testing.assert_allclose(together.boxes, detector(picture).boxes, atol=1e-2)


@pytest.mark.parametrize("is_removed", [False, True])
def test_a_detector_keeps_its_weights_when_their_file_changes(is_removed, tmp_path):
    network, file = load_network(SHAPES_RUN), tmp_path / "model.safetensors"
    network.head.conv1.bias.data += 0.1 + is_removed  # weights that nothing has cached
    save_weights(file, network)
    runtime = load_runtime(file, "cpu")
    file.unlink() if is_removed else shutil.copy(SHAPES_RUN / file.name, file)
    assert_computes(runtime.for_throughput(), network)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="each trial needs a process that has inferred nothing")
def test_threads_may_race_for_the_first_inference():
    script = """if True:
        import os, signal, sys, threading, numpy
        from yolov1.inference import compiled, loading
        for _ in range(8):
            if not os.fork():
                signal.alarm(60)
                runtime, start = loading.load_runtime(sys.argv[1], "cpu").for_throughput(), threading.Barrier(4)
                sys.setswitchinterval(1e-6)
                infer = lambda: (start.wait(), runtime(numpy.zeros((112, 112, 3), "u1")))
                threads = [threading.Thread(target=infer) for _ in range(4)]
                [each.start() for each in threads], [each.join() for each in threads], os._exit(0)
            assert os.wait()[1] == 0
    """
    assert run(sys.executable, "-c", script, SHAPES_RUN).stderr == ""


def test_weights_that_are_fine_tuned_from_the_shipped_ones_need_no_torch_either(tmp_path, monkeypatch):
    monkeypatch.setenv("YOLOV1_CACHE", str(tmp_path))
    network = Network(spec_for("model=mobile_yolo", classes=2))
    transfer_weights(network, SHIPPED)
    save_weights(tmp_path / "model.safetensors", network)
    script = "import sys, yolov1; yolov1.Detector.load(sys.argv[1], device='cpu'); print('torch' in sys.modules)"
    assert run(sys.executable, "-c", script, tmp_path).stdout == "False\n"
    photo = resize(read_image(PHOTO), 416, "bilinear")
    assert_computes(load_runtime(tmp_path, "cpu", precision="float32"), network, photo)


def test_an_unwritable_cache_still_predicts(tmp_path, monkeypatch):
    (tmp_path / "a file").touch()
    monkeypatch.setenv("YOLOV1_CACHE", str(tmp_path / "a file/cache"))
    assert_computes(load_runtime(SHAPES_RUN, "cpu"), load_network(SHAPES_RUN))


def test_a_network_that_does_not_export_still_predicts(tmp_path, monkeypatch):
    plain = Network.detect
    # A branch on the pixels' values is something that the real exporter can't follow.
    monkeypatch.setattr(Network, "detect", lambda self, images: plain(self, images if images.any() else images + 1))
    monkeypatch.setenv("YOLOV1_CACHE", str(tmp_path))
    with pytest.warns(UserWarning, match="runs in PyTorch"):
        runtime = load_runtime(SHAPES_RUN, "cpu")
    assert_computes(runtime, load_network(SHAPES_RUN))


@pytest.mark.parametrize("model", ["model=tiny", "model=mobile_yolo", "model=tiny model/backbone=resnet18"])
def test_folding_batch_norm_changes_nothing(model):
    network = Network(spec_for(*model.split(), "model.input_size=112"))
    network(torch.randint(256, (4, 112, 112, 3)))  # so that the statistics aren't 0 and 1
    folded = copy.deepcopy(network)
    assert_computes(TorchRuntime(folded, "cpu"), network)
    assert not any(isinstance(module, torch.nn.BatchNorm2d) for module in folded.modules())


def test_a_warm_start_needs_no_torch_and_nothing_calls_home(shapes, tmp_path):
    shutil.copy(shapes / "JPEGImages/test_0000.jpg", photo := tmp_path / "a.jpg")
    script = (
        "import sys, yolov1; yolov1.Detector.load(sys.argv[1], device='cpu')('a.jpg'); print('torch' in sys.modules)"
    )
    with socket.create_server(("127.0.0.1", 0)) as proxy:
        address = f"http://127.0.0.1:{proxy.getsockname()[1]}"
        env = dict.fromkeys(("http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY"), address)
        env |= dict.fromkeys(("no_proxy", "NO_PROXY", "CI", "OPENVINO_TELEMETRY_OPTOUT")) | {"HOME": str(tmp_path)}
        assert predict(photo, "--weights", SHAPES_RUN, env=env)[0]["detections"]
        assert run(sys.executable, "-c", script, SHAPES_RUN, env=env, cwd=tmp_path).stdout == "False\n"
        proxy.setblocking(False)
        with pytest.raises(BlockingIOError):
            proxy.accept()
