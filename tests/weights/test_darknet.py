import numpy as np
import pytest
import torch
from helpers import FIXTURES, TRAIN, YOLOV1, from_darknet_order, predict, run, spec_for
from PIL import Image

from yolov1.core.errors import UserError
from yolov1.models.network import Network
from yolov1.weights.darknet import import_darknet
from yolov1.weights.file import load_network, read_tensors, save_weights
from yolov1.weights.transfer import transfer_weights

CASES = FIXTURES / "darknet"


def files_of(case):
    return CASES / f"{case}.cfg", CASES / f"{case}.weights"


@pytest.mark.parametrize("case", ["local-batchnorm", "tiny-batchnorm", "paper-2015"])
def test_outputs_are_darknets(case, tmp_path):
    save_weights(tmp_path / "model.safetensors", import_darknet(*files_of(case), None, ()))
    network, reference = load_network(tmp_path), np.load(CASES / f"{case}.npz")
    spec = network.spec
    expected = from_darknet_order(
        torch.tensor(reference["output"]).view(1, -1), spec.grid_size, spec.boxes_per_cell, len(spec.classes)
    )
    torch.testing.assert_close(network(torch.tensor(reference["image_rgb"])[None]), expected, atol=1e-5, rtol=0)
    assert spec.resize == "aligned_corners"


@pytest.mark.parametrize(
    "change", [lambda data: data[:-4], lambda data: data + bytes(4), lambda data: data[:-1], lambda _: b""]
)
def test_a_wrong_length_is_refused(change, tmp_path):
    cfg, weights = files_of("paper-2015")
    (tmp_path / "odd.weights").write_bytes(change(weights.read_bytes()))
    with pytest.raises(UserError, match=r"odd\.weights has the wrong length"):
        import_darknet(cfg, tmp_path / "odd.weights", None, ())


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("[dropout]", "[route]", r"odd\.cfg:\d+: \[route\] is not supported"),
        ("leaky", "mish", "activation=mish"),
        ("softmax=0", "softmax=1", "softmax=1"),
        ("pad=1", "pad=0", "padding=0"),
        ("stride=2", "stride=1", r"\[maxpool\] with stride=1"),
        ("side=4", "side=5", "output=325"),
        ("filters=4", "filters=four", "whole number for filters"),
    ],
)
def test_what_we_would_compute_differently_is_refused_by_name(old, new, message, tmp_path):
    cfg, weights = files_of("paper-2015")
    (tmp_path / "odd.cfg").write_text(cfg.read_text().replace(old, new, 1))
    with pytest.raises(UserError, match=message):
        import_darknet(tmp_path / "odd.cfg", weights, None, ())


@pytest.mark.parametrize(
    ("tail", "more_values"),
    [
        (
            "[conv]\nfilters=8\nactivation=leaky\n[connected]\noutput=6\nactivation=linear\n[detection]\nside=1\ncoords=4\nsqrt=1",
            0,
        ),
        ("[conv]\nfilters=10\nactivation=leaky\n[avgpool]\n[softmax]\n[cost]", 10 * 1025),
        ("[avgpool]\n[connected]\noutput=10\nactivation=leaky\n[softmax]", 10 * 1025),
    ],
)
def test_a_backbone_alone_starts_our_own_model(tail, more_values, tmp_path):
    filters = [16, 32, 64, 128, 256, 512, 1024]
    convs = [f"[convolutional]\r\nbatch_normalize = 1\nfilters={n}\nsize=3\npad=1\nactivation=leaky\n" for n in filters]
    text = "# a comment\n[net]\nwidth=64\nheight=64\n" + "[maxpool]\nsize=2\nstride=2\n".join(convs) + tail
    (tmp_path / "a.cfg").write_text(text, encoding="utf-8-sig")
    count = sum(4 * n + 9 * n * before for before, n in zip([3, *filters], filters, strict=False))
    values = np.random.default_rng(0).random(count + more_values, np.float32)
    (tmp_path / "a.weights").write_bytes(np.array([0, 1, 0, 0], "<i4").tobytes() + values.tobytes())
    save_weights(tmp_path / "model.safetensors", import_darknet(tmp_path / "a.cfg", tmp_path / "a.weights", None, ()))

    ours = Network(spec_for("model=fast_yolo", "model.input_size=64", "model.neck.width=8"))
    assert transfer_weights(ours, tmp_path).endswith("random neck and head")
    np.testing.assert_array_equal(
        ours.backbone.layers.conv7.weight.detach().flatten(), values[count - 9 * 512 * 1024 : count]
    )
    assert (ours.backbone.mean.tolist(), ours.backbone.std.tolist()) == ([0] * 3, [255] * 3)


@pytest.mark.slow
def test_an_import_predicts_and_fine_tunes(shapes, tmp_path):
    (tmp_path / "names").write_text("a\r\nb\r\n\r\nc\r\nd\r\n")
    run(*YOLOV1, "import", *files_of("local-batchnorm"), "--names", "names", "--out", "in.safetensors", cwd=tmp_path)
    Image.fromarray(np.load(CASES / "local-batchnorm.npz")["image_rgb"]).save(tmp_path / "a.png")
    (line,) = predict("a.png", "--weights", "in.safetensors", "--score", "0", cwd=tmp_path)
    assert set() < {found["label"] for found in line["detections"]} <= set("abcd")

    brief = ["data=shapes", f"data.root={shapes}", "data.limit=8", "trainer.max_steps=1", "optim.lr=1e-12"]
    run(*TRAIN, "model=from_weights", "model.weights=in.safetensors", *brief, "hydra.run.dir=run", cwd=tmp_path)
    before, after = read_tensors(tmp_path / "in.safetensors"), read_tensors(tmp_path / "run")
    for name in ("backbone.layers.conv4.weight", "head.local1.weight"):
        torch.testing.assert_close(after[name], before[name])
