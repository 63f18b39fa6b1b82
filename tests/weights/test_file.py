import json
from pathlib import Path

import pytest
import safetensors.torch
import torch
from helpers import spec_for

from yolov1 import Detector
from yolov1.core.errors import UserError
from yolov1.models.network import Network
from yolov1.weights.file import load_network, save_weights
from yolov1.weights.transfer import transfer_weights


def network_for(*overrides, classes=3):
    return Network(spec_for("experiment=smoke", *overrides, classes=classes)).eval()


def test_round_trip(tmp_path):
    network, images = network_for(), torch.randint(256, (1, 112, 112, 3), dtype=torch.uint8)
    save_weights(tmp_path / "model.safetensors", network)
    loaded = load_network(tmp_path)
    assert loaded.spec == network.spec
    assert torch.equal(loaded(images), network(images))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda header: header.update(format=3), "Upgrade"),
        (lambda header: header["spec"].update(_target_="os.system"), "_target_ is not a setting"),
        (
            lambda header: header["spec"].update(
                backbone={"_target_": "yolov1.models.TimmBackbone", "name": "hf-hub:a/b"}
            ),
            "not a timm model",
        ),
        (lambda header: header["spec"].update(neck={"_target_": "os.system", "command": "false"}), "names os.system"),
        (lambda header: header["spec"].update(neck={"_target_": "yolov1.models.DenseHead"}), "not a known part"),
        (lambda header: header["spec"]["neck"].update(width={"_target_": "os.getpid"}), "names os.getpid"),
        (lambda header: header["spec"]["neck"].update(width=10**6), "don't fit"),  # which would take 36 TB
        (lambda header: header["spec"].update(boxes_per_cell=3), "don't fit"),
    ],
)
def test_headers_that_we_did_not_write_are_refused(tmp_path, change, message):
    network = network_for()
    header = {"format": 2, "spec": network.spec.model_dump()}
    change(header)
    tensors = {name: tensor.contiguous() for name, tensor in network.state_dict().items()}
    safetensors.torch.save_file(tensors, tmp_path / "model.safetensors", {"yolov1": json.dumps(header)})
    with pytest.raises(UserError, match=message):
        load_network(tmp_path)


def test_pickles_and_cut_files_are_refused(tmp_path):
    torch.save({"weight": torch.ones(1)}, pickled := tmp_path / "model.pt")
    save_weights(cut := tmp_path / "cut.safetensors", network_for())
    cut.write_bytes(cut.read_bytes()[:-10])
    for path in (pickled, cut):
        with pytest.raises(UserError, match="not a whole yolov1 weights file"):
            load_network(path)


def test_transfer_keeps_a_head_only_if_its_outputs_mean_the_same(tmp_path):
    source = network_for(classes=8)
    save_weights(tmp_path / "model.safetensors", source)
    same, other = network_for(classes=8), network_for("model.boxes_per_cell=3", classes=3)  # 18 outputs each

    assert "random" not in transfer_weights(same, tmp_path)
    assert transfer_weights(other, tmp_path).endswith("random head")

    torch.testing.assert_close(same.state_dict(), source.state_dict())
    torch.testing.assert_close(other.neck.state_dict(), source.neck.state_dict())
    assert not torch.equal(other.head.conv1.weight, source.head.conv1.weight)


def test_transfer_refuses_another_backbone(tmp_path):
    save_weights(tmp_path / "model.safetensors", network_for())
    with pytest.raises(UserError, match=r"model\.batch_norm=true"):
        transfer_weights(network_for("model.batch_norm=false"), tmp_path)


@pytest.mark.parametrize("head", ["dense", "softmax"])
def test_a_dense_head_keeps_its_boxes_and_the_classes_of_the_same_name(tmp_path, head):
    mobile = ["model=mobile_yolo", "model.input_size=64"]
    source = Network(spec_for(*mobile, f"model/head={head}"))
    target = Network(spec_for(*mobile).model_copy(update={"classes": ("new", "class2")}))
    fresh = target.head.weight[4].clone()
    save_weights(tmp_path / "model.safetensors", source)
    assert "head (boxes, and 1 of 2 classes)" in transfer_weights(target, tmp_path)
    assert torch.equal(target.head.weight, torch.stack([*source.head.weight[:4], fresh, source.head.weight[6]]))


@pytest.mark.parametrize("filling", [b"\0", b"\xff"])
def test_changed_numbers_are_refused(tmp_path, filling):
    save_weights(file := tmp_path / "model.safetensors", network_for())
    content = file.read_bytes()
    file.write_bytes(content[: len(content) // 2].ljust(len(content), filling))
    for load in (load_network, Detector.load):
        with pytest.raises(UserError, match="is damaged"):
            load(file)


def test_weights_that_are_not_finite_are_refused(tmp_path):
    network = network_for()
    network.head.conv1.bias.data[0] = torch.nan
    save_weights(tmp_path / "model.safetensors", network)
    with pytest.raises(UserError, match=r"not finite, in head\.conv1\.bias"):
        Detector.load(tmp_path)


def test_an_exported_file_is_not_called_damaged():
    with pytest.raises(UserError, match="is an exported file"):
        load_network(Path(__file__).parents[1] / "fixtures/format-1/shapes.onnx")
