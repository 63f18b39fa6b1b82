import pytest
from helpers import make_imagenet

from yolov1 import build, load_config
from yolov1.core.errors import UserError
from yolov1.data.datasets.imagenet import ImageNet
from yolov1.data.source import SplitNames, read_splits

NAMES = SplitNames("train", "val", None)


def labels_of(split):
    return {record.id: split.classes[record.labels.item()] for record in split.records}


@pytest.fixture
def flat(tmp_path):
    """The true labels of a set whose validation images are all in one folder."""
    make_imagenet(tmp_path, count=2)
    labels = {image.stem: image.parent.name for image in tmp_path.glob("val/*/*")}
    for image in list(tmp_path.glob("val/*/*")):
        image.rename(tmp_path / "val" / image.name)
    for folder in tmp_path.glob("val/n0?"):
        folder.rmdir()
    return dict(sorted(labels.items()))


def test_synset_folders_and_a_limit_that_keeps_every_class(tmp_path):
    make_imagenet(tmp_path)
    (tmp_path / "train/.ipynb_checkpoints").mkdir()
    (tmp_path / "train/n01/._0.JPEG").touch()
    assert len(read_splits(ImageNet(tmp_path), NAMES, None).train.records) == 24
    assert labels_of(read_splits(ImageNet(tmp_path), NAMES, 3).val) == {"0_n01": "n01", "0_n02": "n02", "0_n03": "n03"}


@pytest.mark.parametrize(
    ("header", "line"),
    [
        ("ImageId,PredictionString\n", "{0},{1} 1 2 3 4 {1} 5 6 7 8 \n"),
        ("\ufeff", "{0}.JPEG\t{1}\r\n"),
        ("", "{1}\n"),
    ],
)
def test_a_flat_validation_folder(tmp_path, flat, header, line):
    (tmp_path / "LOC_val_solution.csv").write_text(header + "".join(line.format(*item) for item in flat.items()))
    assert labels_of(read_splits(ImageNet(tmp_path), NAMES, None).val) == flat


@pytest.mark.parametrize(
    ("content", "message"),
    [("1\n" * 6, "as numbers"), ("n01\n" * 5, "5 labels for the 6"), ("n09\n" * 6, "'n09'"), ("0_n01 n01", "0_n02")],
)
def test_label_files_that_cannot_be_trusted(tmp_path, flat, content, message):
    (tmp_path / "labels.txt").write_text(content)
    with pytest.raises(UserError, match=message):
        read_splits(ImageNet(tmp_path, tmp_path / "labels.txt"), NAMES, None)


def test_an_unreadable_image_is_replaced_and_named(tmp_path, capsys):
    next(make_imagenet(tmp_path, count=2).glob("train/n01/0_*")).write_text("<html>")
    _, data = build(load_config("data=imagenet", f"data.root={tmp_path}", "model/backbone=tiny", "data.num_workers=0"))
    assert sorted(next(iter(data.train_dataloader())).labels.flatten().tolist()) == [0, 0, 1, 1, 2, 2]
    assert "0_n01.JPEG" in capsys.readouterr().err
