"""The report's charts. Each shows all the detectors side by side."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator

from yolov1.evaluation.error_types import KINDS
from yolov1.evaluation.findings import Findings
from yolov1.report import paper

WIDTH = 9  # inches
RECALLS = np.linspace(0, 1, 201)
ERROR_COLOURS = ("#a6dba0", "#92c5de", "#fddc8a", "#d7b5d8", "#f4846a")
MOST_CURVES = 40


def ap_by_class(detectors: Sequence[Findings]) -> Figure:
    return _bars(detectors, [each.scores.ap for each in detectors], "AP", WIDTH)


def map_by_size(detectors: Sequence[Findings]) -> Figure:
    return _bars(detectors, [each.map_by_size for each in detectors], "mAP at IoU 0.5", WIDTH / 2)


def precision_recall(detectors: Sequence[Findings]) -> Figure:
    classes = list(dict.fromkeys(name for each in detectors for name in each.scores.curves))[:MOST_CURVES]
    columns = min(5, len(classes))
    rows, side = math.ceil(len(classes) / columns), min(3.6, WIDTH / columns)
    figure = Figure((columns * side + 0.3, rows * side + 0.5), layout="constrained")
    for place, name in enumerate(classes):
        axes = figure.add_subplot(rows, columns, place + 1, xlim=(0, 1), ylim=(0, 1.02), title=name)
        for each in detectors:
            curve = each.scores.curves.get(name)
            axes.plot(RECALLS, curve.best_precision(RECALLS) if curve else np.full_like(RECALLS, np.nan))
        axes.set(xticks=(0, 0.5, 1), yticks=(0, 0.5, 1), xlabel="recall", ylabel="precision")
        axes.grid()
        axes.label_outer()
    _name_detectors(figure, axes.lines, detectors)
    return figure


def error_types(detectors: Sequence[Findings]) -> Figure:
    rows = {each.name: [100 * share for share in each.errors.averaged().values()] for each in detectors}
    if (detectors[0].scores.split.dataset, detectors[0].scores.split.name) == paper.SPLIT:
        rows |= {f"{name} (quoted from the paper)": list(shares) for name, shares in paper.ERRORS.items()}
    figure = Figure((WIDTH, 1 + 0.4 * len(rows)), layout="constrained")
    axes = figure.add_subplot(xlim=(0, 100), xlabel="% of each class's top detections, averaged over the classes")
    shares = np.array(list(rows.values()))
    for kind, own, start, colour in zip(KINDS, shares.T, (shares.cumsum(1) - shares).T, ERROR_COLOURS, strict=True):
        bars = axes.barh(list(rows), own, left=start, color=colour, edgecolor="white", label=kind)
        axes.bar_label(bars, [f"{share:.1f}" if share >= 3.5 else "" for share in own], label_type="center", size=8)
    axes.invert_yaxis()
    figure.legend(loc="outside upper right", ncols=len(KINDS))
    return figure


def f1_by_threshold(detectors: Sequence[Findings]) -> Figure:
    figure, axes = _plot(WIDTH / 2)
    lines = [axes.plot(each.thresholds, each.f1, "o-", markevery=[each.f1.argmax()])[0] for each in detectors]
    axes.set(xlabel="score threshold", ylabel="F1, averaged over the classes", ylim=(0, 1))
    _name_detectors(figure, lines, detectors)
    return figure


def confusion(detector: Findings, classes: Sequence[str]) -> Figure:
    side = min(WIDTH, 2.5 + 0.28 * len(classes))
    figure = Figure((side, side), layout="constrained")
    axes = figure.add_subplot(xlabel="predicted", ylabel="true")
    shares = detector.confusion / detector.confusion.sum(axis=1, keepdims=True).clip(min=1)
    axes.imshow(shares**0.5, "Blues", vmin=0, vmax=1)  # the root lets rare confusions show
    size = min(9, 300 / len(shares))
    axes.set_xticks(range(len(shares)), [*classes, "(missed)"], rotation=45, ha="right", size=size)
    axes.set_yticks(range(len(shares)), [*classes, "(nothing)"], size=size)
    for row, column in np.argwhere(detector.confusion) if len(classes) <= 30 else ():
        colour = "white" if shares[row, column] > 0.4 else "black"
        axes.text(column, row, str(detector.confusion[row, column]), ha="center", va="center", size=7, color=colour)
    return figure


def accuracy_against_speed(points: Sequence[tuple[str, float, float]], measure: str) -> Figure:
    """Each point is a name, frames a second and mAP out of 100."""
    figure, axes = _plot(WIDTH / 1.5)
    for name, rate, accuracy in points:
        axes.scatter(rate, accuracy)
        axes.annotate(name, (rate, accuracy), (0, 6), textcoords="offset points", ha="center")
    axes.set(xscale="log", xlabel="frames a second, from array to boxes", ylabel="mAP", title=measure)
    # The usual labels of a log axis are mathematics, which is off so that names stay text.
    axes.xaxis.set(major_locator=LogLocator(subs=(1, 2, 5)), major_formatter="{x:,g}", minor_formatter="")
    axes.margins(0.2)
    return figure


def _plot(width: float) -> tuple[Figure, Axes]:
    figure = Figure((width, 3.2), layout="constrained")
    axes = figure.add_subplot()
    axes.grid(axis="y")
    return figure, axes


def _bars(detectors: Sequence[Findings], values: Sequence[Mapping[str, float]], measure: str, width: float) -> Figure:
    figure, axes = _plot(width)
    names, thickness = list(dict.fromkeys(name for own in values for name in own)), 0.8 / len(values)
    bars = [
        axes.bar(np.arange(len(names)) + place * thickness, [100 * own.get(name, np.nan) for name in names], thickness)
        for place, own in enumerate(values)
    ]
    slanted: Any = {"rotation": 45, "ha": "right", "size": min(9, 500 / len(names))} if len(names) > 6 else {}
    axes.set_xticks(np.arange(len(names)) + 0.4 - thickness / 2, names, **slanted)
    axes.set(ylabel=measure, ylim=(0, 100))
    _name_detectors(figure, bars, detectors)
    return figure


def _name_detectors(figure: Figure, marks: Any, detectors: Sequence[Findings]) -> None:
    figure.legend(list(marks), [each.name for each in detectors], loc="outside upper right", ncols=3)
