import json
import tracemalloc

import numpy as np
import pytest
from helpers import evaluate, split_of
from hypothesis import assume, given
from hypothesis import strategies as st
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from yolov1.core.errors import UserError
from yolov1.evaluation import scores
from yolov1.evaluation.table import DetectionTable

# Few positions and few scores, so that ties and exact thresholds are common.
boxes = st.tuples(*[st.integers(0, 2)] * 2, *[st.integers(3, 6)] * 2)
images = st.lists(st.lists(st.tuples(st.integers(0, 1), boxes, st.booleans()), max_size=4), min_size=3, max_size=3)
detections = st.lists(st.tuples(st.integers(0, 2), st.integers(0, 1), st.sampled_from([0.1, 0.5, 0.9]), boxes))


def table_of(found):
    return DetectionTable.from_flat([(image, label, confidence, *box) for image, label, confidence, box in found])


def pixels(box):
    return {(x, y) for x in range(box[0], box[2]) for y in range(box[1], box[3])}


def devkit_ap(images, found, label, protocol):
    """The devkit's procedure, one detection at a time."""
    positives = sum(own == label and not difficult for objects in images for own, _, difficult in objects)
    taken, points, counted = set(), [], 0
    for image, _, _, box in sorted((row for row in found if row[1] == label), key=lambda row: -row[2]):
        candidates = [(other, difficult) for own, other, difficult in images[image] if own == label]
        overlaps = [len(pixels(box) & pixels(other)) / len(pixels(box) | pixels(other)) for other, _ in candidates]
        if overlaps and max(overlaps) >= 0.5:
            best = overlaps.index(max(overlaps))
            if candidates[best][1]:
                continue
            taken.add((image, best))
        counted += 1
        points.append((len(taken) / positives, len(taken) / counted))
    levels = np.arange(0, 1.1, 0.1) if protocol == "voc07" else np.arange(1, positives + 1) / positives
    return np.mean([max((precision for recall, precision in points if recall >= level), default=0) for level in levels])


@given(images, detections, st.sampled_from(["voc07", "voc12"]))
def test_equals_the_devkits_procedure(images, found, protocol):
    present = {label for objects in images for label, _, difficult in objects if not difficult}
    assume(present)
    result = scores.evaluate(table_of(found), split_of(images, protocol=protocol))
    assert result.ap == pytest.approx({"ab"[label]: devkit_ap(images, found, label, protocol) for label in present})
    assert result.left_out == {"ab"[label]: "no true boxes" for label in {0, 1} - present}


@given(images, detections)
def test_coco_ap_equals_pycocotools(images, found):
    assume(found and any(not difficult for objects in images for *_, difficult in objects))

    def entry(image, label, box, **more):
        width, height = box[2] - box[0], box[3] - box[1]
        return {"image_id": image, "category_id": label, "bbox": [*box[:2], width, height], "area": 1, **more}

    objects = [(image, *row) for image, rows in enumerate(images) for row in rows]
    truth = COCO()
    truth.dataset = {
        "images": [{"id": number} for number in range(3)],
        "categories": [{"id": 0}, {"id": 1}],
        "annotations": [entry(*row[:3], iscrowd=int(row[3]), id=number) for number, row in enumerate(objects, 1)],
    }
    truth.createIndex()
    reference = COCOeval(truth, truth.loadRes([entry(i, label, box, score=s) for i, label, s, box in found]), "bbox")
    reference.evaluate(), reference.accumulate(), reference.summarize()
    result = scores.evaluate(table_of(found), split_of(images, protocol="coco"))
    assert [result.map, *result.coco.values()] == pytest.approx(
        [each for each in reference.stats if each >= 0], abs=1e-9
    )


@pytest.mark.parametrize("protocol", ["voc07", "voc12", "coco"])
def test_finding_nothing_scores_zero(protocol):
    assert scores.evaluate(table_of([]), split_of([[(0, (0, 0, 5, 5), False)]], protocol=protocol)).ap == {"a": 0}


def test_a_split_with_nothing_to_find_has_no_score():
    with pytest.raises(UserError, match="no true boxes"):
        scores.evaluate(table_of([]), split_of([[(0, (0, 0, 5, 5), True)]], protocol="voc07"))


@pytest.mark.parametrize("detector", ["yolov2", "unnamed-detector"])
@pytest.mark.parametrize("protocol", ["voc07", "voc12"])
def test_matches_the_official_devkit_on_real_detections(voc_cases, detector, protocol):
    result = evaluate("--detections", voc_cases / detector, "--data", voc_cases, "--protocol", protocol)
    expected = json.loads((voc_cases / f"{detector}.json").read_text())[protocol]
    assert result["ap"] == pytest.approx(expected, abs=1e-6)
    assert result["map"] == pytest.approx(np.mean(list(expected.values())), abs=1e-6)
    assert (result["protocol"], result["split"], result["images"]) == (protocol, "test", 4952)


def test_a_crowded_set_is_scored_in_little_memory():
    corners = np.array([(x, y, x + 9, y + 9) for x in range(0, 150, 10) for y in range(0, 100, 10)])
    split = split_of([[(0, box, False) for box in corners]] * 200)
    rows = [np.column_stack([np.full(150, image), np.zeros(150), np.ones(150), corners]) for image in range(200)]
    tracemalloc.start()
    assert scores.evaluate(DetectionTable(np.concatenate(rows)), split).map == pytest.approx(1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 30e6  # its 4.5 million pairs at once would take 500 MB


def test_cocos_limit_is_named_when_it_cuts_detections_off():
    box = (0, 0, 5, 5)
    result = scores.evaluate(table_of([(0, 0, 0.5, box)] * 103), split_of([[(0, box, False)]], protocol="coco"))
    assert "cut off 3," in result.report()
