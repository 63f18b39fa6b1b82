import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from yolov1.core.errors import UserError
from yolov1.core.images import read_image, read_size, resize, size_of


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


@given(st.integers(1, 40), st.integers(1, 40), st.integers(1, 8), st.sampled_from(["RGB", "L", "CMYK"]), st.booleans())
def test_the_quick_size_is_the_upright_pictures(tmp_path_factory, width, height, orientation, mode, progressive):
    exif, path = Image.Exif(), tmp_path_factory.getbasetemp() / "sized.jpg"
    exif[0x0112] = orientation
    Image.new(mode, (width, height)).save(path, exif=exif, progressive=progressive)
    assert read_size(path) == size_of(read_image(path)) == ((height, width) if orientation > 4 else (width, height))


@pytest.mark.parametrize("read", [read_image, read_size])
@pytest.mark.parametrize("progressive", [False, True])
@pytest.mark.parametrize("kept", [0.3, 0.9])
def test_a_jpeg_that_is_cut_short_is_refused(tmp_path, read, progressive, kept):
    Image.effect_noise((300, 200), 60).convert("RGB").save(path := tmp_path / "cut.jpg", progressive=progressive)
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    with pytest.raises(UserError, match="cut short"):
        read(path)


@pytest.mark.parametrize("content", [b"", b"<html>"])
def test_what_is_no_image_is_named(tmp_path, content):
    (tmp_path / "bad.jpg").write_bytes(content)
    with pytest.raises(UserError, match=r"bad\.jpg"):
        read_image(tmp_path / "bad.jpg")
