import json

import numpy as np
import pytest
from helpers import split_of

from yolov1.data.loading import load_split
from yolov1.evaluation.error_types import KINDS, analyse_errors
from yolov1.evaluation.findings import Assessed, investigate
from yolov1.evaluation.rescoring import cross_fit, support
from yolov1.evaluation.result_files import read_result_files
from yolov1.evaluation.scores import evaluate
from yolov1.evaluation.table import DetectionTable

BOX, BESIDE, FAR = (0, 0, 100, 100), (60, 0, 160, 100), (500, 500, 520, 520)


@pytest.mark.parametrize("detector", ["yolov2", "unnamed-detector"])
def test_error_counts_are_those_of_hoiems_tool(voc_cases, detector):
    split, _ = load_split(voc_cases, "test")
    counts = analyse_errors(read_result_files(voc_cases / detector, split), split).counts()
    found = {split.classes[label]: dict(zip(KINDS, own.tolist(), strict=True)) for label, own in counts.items()}
    assert found == json.loads((voc_cases / f"{detector}.json").read_text())["top_n"]


def test_each_kind_of_error_with_groups_of_ones_own():
    split = split_of([[(0, BOX, False)] * 1, [(1, BOX, False)], [(2, BOX, False)], [(0, FAR, False)] * 5], "abc")
    rows = [(0, 0, 9, *BOX), (0, 0, 8, *BOX), (0, 0, 7, *BESIDE), (1, 0, 6, *BOX), (2, 0, 5, *BOX), (0, 0, 4, *FAR)]
    errors = analyse_errors(DetectionTable.from_flat([*rows, (3, 0, 3, *FAR), (1, 1, 1, *BOX)]), split, [("a", "b")])
    assert [KINDS[kind][0] for kind in errors.kinds] == list("cllsobc")
    assert (errors.pooled()["correct"], errors.averaged()["correct"]) == pytest.approx((2 / 7, (1 / 6 + 1) / 2))


def test_findings_of_a_case_worked_by_hand():
    split = split_of([[(0, BOX, False)], [(0, FAR, False)], [(1, BOX, False)], [(1, BOX, False)], [(1, BOX, False)]])
    rows = [(2, 0, 0.9, *BOX), (0, 0, 0.8, *BOX), (3, 1, 0.7, *BESIDE), (4, 1, 0.6, *BOX), (0, 1, 0.1, *FAR)]
    table = DetectionTable.from_flat(rows)
    found = investigate(Assessed("", table, evaluate(table, split), analyse_errors(table, split)), split)
    assert (found.best_threshold, found.f1.max()) == pytest.approx((0.6, (1 / 2 + 2 / 5) / 2))
    assert found.map_by_size == pytest.approx({"small": 0, "large": (1 / 2 + 1 / 6) / 2})
    assert found.confusion.tolist() == [[1, 0, 1], [1, 1, 1], [0, 1, 0]]
    assert [own.tolist() for own in found.misses.values()] == [[2], [3], [1]]


def test_support_is_the_best_score_times_overlap_of_the_same_class():
    detections = DetectionTable.from_flat([(0, 0, 0.5, *BOX), (0, 1, 0.5, *BOX), (1, 0, 0.5, *BOX)])
    yolo = DetectionTable.from_flat([(0, 0, 0.2, *BOX), (0, 0, 0.5, 0, 0, 100, 60), (0, 1, 0.9, *BESIDE)])
    np.testing.assert_allclose(support(detections, yolo, 0.5), [0.3, 0, 0])


def test_each_half_is_rescored_by_what_worked_on_the_other():
    split = split_of([[(0, BOX, False)]] * 4)
    detections = DetectionTable.from_flat([(n, 0, s, *box) for n in range(4) for s, box in ((0.5, BOX), (0.6, FAR))])
    yolo = DetectionTable.from_flat([(n, 0, 1, *(FAR if n % 2 else BOX)) for n in range(4)])  # right on even images
    rescored, (for_even, for_odd) = cross_fit(detections, yolo, split)
    assert (for_even.weight, for_odd.weight) == (0, 0.125)
    np.testing.assert_allclose(rescored.scores, [0.5, 0.6, 0.5, 0.725] * 2)
