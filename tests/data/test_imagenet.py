import pytest
from helpers import make_imagenet

from yolov1.data.imagenet import ImageNet
from yolov1.data.source import SplitNames
from yolov1.errors import UserError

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
    assert len(ImageNet(tmp_path).read(NAMES, None).train.records) == 24
    assert labels_of(ImageNet(tmp_path).read(NAMES, 3).val) == {"0_n01": "n01", "0_n02": "n02", "0_n03": "n03"}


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
    assert labels_of(ImageNet(tmp_path).read(NAMES, None).val) == flat


@pytest.mark.parametrize(
    ("content", "message"),
    [("1\n" * 6, "as numbers"), ("n01\n" * 5, "5 labels for the 6"), ("n09\n" * 6, "'n09'"), ("0_n01 n01", "0_n02")],
)
def test_label_files_that_cannot_be_trusted(tmp_path, flat, content, message):
    (tmp_path / "labels.txt").write_text(content)
    with pytest.raises(UserError, match=message):
        ImageNet(tmp_path, tmp_path / "labels.txt").read(NAMES, None)
