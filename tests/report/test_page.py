"""The report, as a browser shows it."""

import base64
import io
import re
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest
from helpers import split_of
from PIL import Image

from yolov1.evaluation.error_types import analyse_errors
from yolov1.evaluation.findings import Assessed
from yolov1.evaluation.scores import evaluate
from yolov1.evaluation.table import DetectionTable
from yolov1.report.gallery import SAID_COLOUR, TRUE_COLOUR
from yolov1.report.page import write_report

pytestmark = pytest.mark.slow

BOX, BESIDE = (20, 20, 120, 120), (80, 20, 180, 120)
LONG_NAME = "runs/" + "a_very_long_name_" * 6


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    """Of 365 classes. A bird is taken for a cat, a cat is badly placed, and the rest are found."""
    folder, classes = tmp_path_factory.mktemp("report"), ("bird", "cat", *(f"class {n}" for n in range(363)))
    split = split_of([[(label, BOX, False)] for label in (*range(365), 1)], classes)
    for index in (0, 1):
        Image.new("RGB", (200, 150), "grey").save(folder / f"{index}.jpg")
        split.records[index] = replace(split.records[index], path=folder / f"{index}.jpg")
    table = DetectionTable.from_flat(
        [(0, 1, 0.8, *BOX), (1, 1, 0.7, *BESIDE), *((n, n, 0.6, *BOX) for n in range(2, 365))]
    )
    assessed = Assessed(LONG_NAME, table, evaluate(table, split), analyse_errors(table, split))
    write_report(folder / "index.html", [assessed], split, [])
    return folder


def test_each_mistake_shows_what_was_said_and_what_was_true_in_fixed_colours(report):
    sections = dict(re.findall(r"<h3>(.*?)</h3>(.*?)</figure>", (report / "index.html").read_text(), re.DOTALL))
    expected = {
        "False positives: localization": ("cat 0.70", "cat", BESIDE),
        "False positives: similar": ("cat 0.80", "bird", BOX),
        "Misses: taken for another class": ("cat 0.80", "bird", BOX),
        "Misses: badly placed": ("cat 0.70", "cat", BESIDE),
    }
    assert sections.keys() == expected.keys()
    for title, (said, true, said_box) in expected.items():
        assert re.findall(r"(?:Said|True): ([^<]*)", sections[title]) == [said, true]
        picture = np.asarray(
            Image.open(io.BytesIO(base64.b64decode(re.search(r'jpeg;base64,([^"]*)', sections[title])[1]))), int
        )
        for colour, box in ((SAID_COLOUR, said_box), (TRUE_COLOUR, BOX)):
            rows, columns = np.nonzero(np.abs(picture - colour).max(axis=2) < 70)
            np.testing.assert_allclose(
                np.divide([columns.min(), rows.min(), columns.max(), rows.max()], 3.6), box, atol=2
            )


def test_the_charts_of_many_classes_stay_legible(report):
    confusion = (report / "figures/confusion_1.svg").read_text()
    assert min(map(float, re.findall(r"font(?:-size)?: ([\d.]+)px", confusion))) >= 8
    assert {"bird", "cat", "(others)", "1", "345"} <= set(ElementTree.fromstring(confusion).itertext())
    bars = "".join(map(str.strip, ElementTree.parse(report / "figures/ap_by_class.svg").getroot().itertext()))
    assert (LONG_NAME in bars, "cat (2)" in bars) == (True, True)


def test_it_fits_a_phone_and_a_picture_enlarges(report, chromium):
    page = chromium().new_page(viewport={"width": 375, "height": 700})
    page.goto((report / "index.html").as_uri())
    assert page.evaluate("document.documentElement.scrollWidth") == 375
    page.set_viewport_size({"width": 1200, "height": 800})
    (picture := page.locator("figure img").first).click()
    assert picture.bounding_box()["width"] > 1100
