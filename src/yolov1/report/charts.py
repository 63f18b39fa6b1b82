"""The report's charts. Each shows all the detectors side by side."""

import math
import textwrap
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator

from yolov1.evaluation.error_types import KINDS
from yolov1.evaluation.findings import Findings
from yolov1.report import paper

WIDTH = 9  # inches
LEGEND_CHARACTERS = 45  # on a line
RECALLS = np.linspace(0, 1, 201)
ERROR_COLOURS = ("#a6dba0", "#92c5de", "#fddc8a", "#d7b5d8", "#f4846a")
MAX_BARS, MAX_CURVES, MAX_CONFUSED = 40, 20, 20  # classes: more would be illegible, and slow to lay out


def ap_by_class(detectors: Sequence[Findings]) -> Figure:
    names, curves = _commonest_classes(detectors, MAX_BARS), detectors[0].scores.curves
    thickness = 0.8 / len(detectors)
    figure = Figure(
        (WIDTH / 1.2, 0.7 + _legend_height(detectors) + len(names) * (0.1 + 0.13 * len(detectors))),
        layout="constrained",
    )
    axes, bars = figure.add_subplot(xlabel="AP", xlim=(0, 107), ylim=(len(names) - 0.4, -0.6)), []
    for index, each in enumerate(detectors):
        positions = np.arange(len(names)) - 0.4 + (index + 0.5) * thickness
        bars.append(axes.barh(positions, [100 * each.scores.ap[name] for name in names], thickness))
        axes.bar_label(bars[-1], fmt="%.1f", padding=2, size=8)
    axes.set_yticks(range(len(names)), [f"{_short(name, 36)} ({curves[name].objects:,})" for name in names])
    _name_detectors(figure, bars, detectors)
    return figure


def map_by_size(detectors: Sequence[Findings]) -> Figure:
    figure, axes = _plot(WIDTH / 2, _legend_height(detectors))
    sizes, thickness = list(detectors[0].map_by_size), 0.8 / len(detectors)
    bars = [
        axes.bar(np.arange(len(sizes)) + index * thickness, [100 * each.map_by_size[size] for size in sizes], thickness)
        for index, each in enumerate(detectors)
    ]
    axes.set_xticks(np.arange(len(sizes)) + 0.4 - thickness / 2, sizes)
    axes.set(ylabel="mAP at IoU 0.5", ylim=(0, 100))
    _name_detectors(figure, bars, detectors)
    return figure


def precision_recall(detectors: Sequence[Findings]) -> Figure:
    classes = _commonest_classes(detectors, MAX_CURVES)
    columns = min(5, len(classes))
    rows, side = math.ceil(len(classes) / columns), min(3.6, WIDTH / columns)
    figure = Figure((columns * side + 0.3, rows * side + 0.3 + _legend_height(detectors)), layout="constrained")
    for index, name in enumerate(classes):
        axes = figure.add_subplot(rows, columns, index + 1, xlim=(0, 1), ylim=(0, 1.02), title=_short(name, 22))
        for each in detectors:
            curve = each.scores.curves.get(name)
            axes.plot(RECALLS, curve.best_precision(RECALLS) if curve else np.full_like(RECALLS, np.nan))
        axes.set(xticks=(0, 0.5, 1), yticks=(0, 0.5, 1), xlabel="recall", ylabel="precision")
        axes.grid()
        axes.label_outer()
    _name_detectors(figure, axes.lines, detectors)
    return figure


def error_types(detectors: Sequence[Findings]) -> Figure:
    rows = {each.name: [100 * fraction for fraction in each.errors.averaged().values()] for each in detectors}
    if paper.is_comparable(detectors[0].scores):
        rows |= {f"{name} (quoted from the paper)": list(fractions) for name, fractions in paper.ERRORS.items()}
    figure = Figure((WIDTH, 1 + sum(0.25 + 0.15 * math.ceil(len(name) / 34) for name in rows)), layout="constrained")
    axes = figure.add_subplot(xlim=(0, 100), xlabel="% of each class's top detections, averaged over the classes")
    fractions = np.array(list(rows.values()))
    for kind, own, start, colour in zip(
        KINDS, fractions.T, (fractions.cumsum(1) - fractions).T, ERROR_COLOURS, strict=True
    ):
        bars = axes.barh(range(len(rows)), own, left=start, color=colour, edgecolor="white", label=kind)
        axes.bar_label(
            bars, [f"{fraction:.1f}" if fraction >= 3.5 else "" for fraction in own], label_type="center", size=8
        )
    axes.set_yticks(range(len(rows)), [textwrap.fill(name, 34) for name in rows])
    axes.invert_yaxis()
    figure.legend(loc="outside upper right", ncols=len(KINDS))
    return figure


def f1_by_threshold(detectors: Sequence[Findings]) -> Figure:
    figure, axes = _plot(WIDTH / 2, _legend_height(detectors))
    lines = [axes.plot(each.thresholds, each.f1, "o-", markevery=[each.f1.argmax()])[0] for each in detectors]
    axes.set(xlabel="score threshold", ylabel="F1, averaged over the classes", ylim=(0, 1))
    _name_detectors(figure, lines, detectors)
    return figure


def confusion(detector: Findings, classes: Sequence[str]) -> Figure:
    counts, names = detector.confusion, [_short(name, 24) for name in classes]
    if len(classes) > MAX_CONFUSED:
        mistakes = (counts.sum(axis=0) + counts.sum(axis=1) - 2 * counts.diagonal())[:-1]
        shown = np.sort(np.argsort(-mistakes, kind="stable")[:MAX_CONFUSED])
        rest = np.setdiff1d(np.arange(len(classes)), shown)
        for _ in range(2):  # rows, and then columns
            counts = np.vstack([counts[shown], counts[rest].sum(axis=0), counts[-1]]).T
        names = [*(names[label] for label in shown), "(others)"]
    side = min(WIDTH, 2.8 + 0.3 * len(names))
    figure = Figure((side, side), layout="constrained")
    axes = figure.add_subplot(xlabel="predicted", ylabel="true")
    fractions = counts / counts.sum(axis=1, keepdims=True).clip(min=1)
    axes.imshow(fractions**0.5, "Blues", vmin=0, vmax=1)  # the root lets rare confusions show
    axes.set_xticks(range(len(counts)), [*names, "(missed)"], rotation=45, ha="right")
    axes.set_yticks(range(len(counts)), [*names, "(nothing)"])
    for row, column in np.argwhere(counts):
        colour = "white" if fractions[row, column] > 0.4 else "black"
        axes.text(
            column, row, str(counts[row, column]), ha="center", va="center", size=8, color=colour, in_layout=False
        )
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


def _plot(width: float, legend_height: float = 0) -> tuple[Figure, Axes]:
    figure = Figure((width, 3 + legend_height), layout="constrained")
    axes = figure.add_subplot()
    axes.grid(axis="y")
    return figure, axes


def _commonest_classes(detectors: Sequence[Findings], count: int) -> list[str]:
    """The classes with the most objects, in the split's order. All the detectors are scored on the same classes."""
    curves = detectors[0].scores.curves
    commonest = set(sorted(curves, key=lambda name: -curves[name].objects)[:count])
    return [name for name in curves if name in commonest]


def _short(name: str, length: int) -> str:
    return name if len(name) <= length else f"{name[: length - 1]}…"


def _legend_height(detectors: Sequence[Findings]) -> float:
    return sum(0.06 + 0.15 * math.ceil(len(each.name) / LEGEND_CHARACTERS) for each in detectors)


def _name_detectors(figure: Figure, marks: Any, detectors: Sequence[Findings]) -> None:
    """One under the other and wrapped, so that a long name is never cut off."""
    figure.legend(
        list(marks), [textwrap.fill(each.name, LEGEND_CHARACTERS) for each in detectors], loc="outside upper left"
    )
