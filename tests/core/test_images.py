import io

import cv2
import numpy as np
import pillow_heif
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from yolov1.core.decoding import decode, read_image, read_thumbnail
from yolov1.core.errors import UserError
from yolov1.core.images import resize, size_of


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
    assert (
        read_thumbnail(path)[1]
        == size_of(read_image(path))
        == ((height, width) if orientation > 4 else (width, height))
    )


@pytest.mark.parametrize("read", [read_image, read_thumbnail])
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


def photo(size=(200, 160)):
    patches = np.random.default_rng(0).integers(0, 256, (8, 10, 3), np.uint8)
    return Image.fromarray(patches).resize(size, Image.Resampling.BICUBIC)


def assert_like(found, expected, tolerance=4):
    assert found.shape == np.asarray(expected).shape
    assert np.abs(found.astype(int) - np.asarray(expected)).mean() < tolerance


@pytest.mark.parametrize("suffix", ["jpg", "png", "webp", "avif", "heic", "tiff"])
def test_every_format_is_turned_upright_once(tmp_path, suffix):
    pillow_heif.register_heif_opener()
    exif = Image.Exif()
    exif[0x0112] = 6
    options = {"exif": exif} if suffix == "tiff" else {"exif": exif.tobytes(), "quality": 95}
    photo().transpose(Image.Transpose.ROTATE_90).save(path := tmp_path / f"a.{suffix}", **options)
    assert_like(read_image(path), photo())
    assert decode(path.read_bytes(), path).size == read_thumbnail(path)[1] == (200, 160)


@pytest.mark.parametrize("missing", [2, 20, 60])
@pytest.mark.parametrize("options", [{}, {"progressive": True}, {"restart_marker_rows": 1}])
def test_a_jpeg_that_lacks_only_its_last_bytes_is_read(tmp_path, missing, options):
    photo((400, 320)).save(content := io.BytesIO(), "JPEG", **options)
    (path := tmp_path / "a.jpg").write_bytes(content.getvalue()[:-missing])
    assert_like(read_image(path), Image.open(content), 1)
    assert read_thumbnail(path)[1] == (400, 320)
    path.write_bytes(content.getvalue()[: len(content.getvalue()) // 2])
    with pytest.raises(UserError, match="cut short"):
        read_image(path)


@pytest.mark.parametrize(
    ("name", "scale", "kind"), [("a.png", 16, "u2"), ("a.png", 257, "u2"), ("a.tiff", 1 / 255, "f4")]
)
def test_deep_grey_pictures_use_their_whole_range(tmp_path, name, scale, kind):
    grey = photo().convert("L")
    Image.fromarray((np.asarray(grey, float) * scale).astype(kind)).save(tmp_path / name)
    assert_like(read_image(tmp_path / name), grey.convert("RGB"), 1)


@pytest.mark.parametrize(("name", "scale", "kind", "hot"), [("a.png", 4, "u2", 65535), ("a.tiff", 1 / 255, "f4", 1.02)])
def test_a_hot_pixel_does_not_darken_a_deep_picture(tmp_path, name, scale, kind, hot):
    values = (np.asarray(grey := photo().convert("L"), float) * scale).astype(kind)
    values[0, 0] = hot
    Image.fromarray(values).save(tmp_path / name)
    assert read_image(tmp_path / name).mean() == pytest.approx(np.mean(grey), abs=1)


@pytest.mark.parametrize("name", ["a.png", "a.webp"])
def test_damaged_exif_data_is_passed_over(tmp_path, name):
    photo().save(tmp_path / name, exif=b"Exif\0\0nonsense", lossless=True)
    assert_like(read_image(tmp_path / name), photo())


def test_colours_of_12_bits_in_16_are_not_taken_for_black(tmp_path):
    cv2.imwrite(str(tmp_path / "a.png"), np.asarray(photo(), np.uint16) * 16)
    with pytest.raises(UserError, match="12 of its 16 bits"):
        read_image(tmp_path / "a.png")


def test_transparency_is_shown_on_white(tmp_path):
    Image.new("RGBA", (4, 4), (9, 9, 9, 0)).save(tmp_path / "a.png")
    assert read_image(tmp_path / "a.png").min() == 255


def test_a_large_jpeg_is_decoded_at_a_fraction_and_keeps_its_size():
    photo((4000, 3000)).save(content := io.BytesIO(), "JPEG")
    pixels, size, _ = decode(content.getvalue(), "", least_side=346)
    assert size == (4000, 3000)
    assert_like(pixels, photo((500, 375)))
