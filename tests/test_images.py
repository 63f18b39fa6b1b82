import numpy as np
import pytest
import torch
from PIL import Image

from yolov1.errors import UserError
from yolov1.images import read_image, resize


@pytest.mark.parametrize(("rule", "aligned"), [("bilinear", False), ("aligned_corners", True)])
@pytest.mark.parametrize("shape", [(375, 500), (30, 20)])
def test_resize_matches_torch(rule, aligned, shape):
    small = np.random.default_rng(0).integers(0, 256, (8, 8, 3), np.uint8)
    image = np.asarray(Image.fromarray(small).resize(shape[::-1], Image.Resampling.BICUBIC))
    pixels = torch.tensor(image).permute(2, 0, 1)[None].float()
    expected = torch.nn.functional.interpolate(pixels, 64, mode="bilinear", align_corners=aligned)[0].permute(1, 2, 0)
    assert np.abs(resize(image, 64, rule) - expected.numpy()).max() < 3


@pytest.mark.parametrize(
    ("mode", "suffix"), [("RGB", "png"), ("RGBA", "png"), ("P", "png"), ("CMYK", "jpg"), ("L", "jpg")]
)
def test_any_colour_mode_reads_as_rgb(tmp_path, mode, suffix):
    picture = Image.new("RGB", (20, 10), (204, 102, 51)).convert(mode)
    picture.save(path := tmp_path / f"größe.{suffix}")
    assert np.abs(read_image(path).astype(int) - np.asarray(picture.convert("RGB"))).max() <= 3


def test_a_rotated_photo_is_read_upright(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.new("RGB", (100, 40)).save(tmp_path / "phone.jpg", exif=exif)
    assert read_image(tmp_path / "phone.jpg").shape == (100, 40, 3)


@pytest.mark.parametrize("content", [b"", b"<html>"])
def test_what_is_no_image_is_named(tmp_path, content):
    (tmp_path / "bad.jpg").write_bytes(content)
    with pytest.raises(UserError, match=r"bad\.jpg"):
        read_image(tmp_path / "bad.jpg")
