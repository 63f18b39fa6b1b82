import numpy as np
import pytest
from matplotlib import font_manager
from PIL import Image, ImageDraw, ImageFont

from yolov1.core.drawing import colour_of, draw_caption


@pytest.mark.parametrize("text", ["cat", "potted plant", "שלט עצור"])
def test_a_caption_is_what_pillow_writes_on_the_colour(text):
    font = ImageFont.truetype(font_manager.findfont("DejaVu Sans"), 18)
    expected = Image.new("RGB", (round(font.getlength(text)) + 6, 21), colour_of(2))
    ImageDraw.Draw(expected).text((3, 0), text, "black", font)
    canvas = np.zeros((21, expected.width, 3), np.uint8)
    draw_caption(canvas, (0, 0), text, 2, 3)
    np.testing.assert_allclose(canvas, np.asarray(expected), atol=1)


@pytest.mark.parametrize("corner", [(-50, -50), (190, 90), (500, 0)])
def test_a_caption_stays_whole_at_an_edge(corner):
    inside, edge = np.zeros((2, 100, 200, 3), np.uint8)
    draw_caption(inside, (10, 10), "cat #12 0.50", 0, 2)
    draw_caption(edge, corner, "cat #12 0.50", 0, 2)
    assert edge.sum() == inside.sum() > 0


def test_a_caption_is_cut_to_a_tiny_picture():
    draw_caption(canvas := np.zeros((1, 2, 3), np.uint8), (0, 0), "cat 0.50", 0, 2)
    assert canvas.tolist() == [[list(colour_of(0))] * 2]
