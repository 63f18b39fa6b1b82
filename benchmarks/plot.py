"""Draws the README's plot from the table of minutes in docs/results.md: python benchmarks/plot.py"""

import re
from pathlib import Path

import matplotlib
from matplotlib.figure import Figure

from yolov1.report.paper import ACCURACY_AND_SPEED
from yolov1.report.style import COLOURS, SETTINGS

DOCS = Path(__file__).parents[1] / "docs"
BACKBONES = {"MobileNetV4": "MobileNetV4, from ImageNet", "DINOv2, frozen": "Frozen DINOv2, caching included"}


def table_of_minutes(page: Path) -> list[dict[str, str]]:
    table = re.search(r"^\|.* Minutes \| Test mAP \|\n(\|.*\n)+", page.read_text(), re.MULTILINE)[0]
    lines = table.replace("`", "").replace("*", "").splitlines()
    names, _, *rows = ([cell.strip() for cell in line.strip("|").split("|")] for line in lines)
    return [dict(zip(names, row, strict=True)) for row in rows]


if __name__ == "__main__":
    with matplotlib.rc_context(SETTINGS | {"svg.hashsalt": "yolov1", "font.size": 10}):
        axes = (figure := Figure((8, 4), layout="constrained")).subplots()
        for name in ("Fast YOLO", "YOLO", "YOLO VGG-16"):
            axes.axhline(score := ACCURACY_AND_SPEED[name][0], color="grey", linewidth=0.8, linestyle="--")
            axes.text(139, score + 0.3, f"{name}, quoted", color="grey", fontsize=8, ha="right")
        for (backbone, title), colour in zip(BACKBONES.items(), COLOURS, strict=False):
            rows = [row for row in table_of_minutes(DOCS / "results.md") if row["Backbone"] == backbone]
            points = [(float(row["Minutes"]), float(row["Test mAP"])) for row in rows]
            axes.scatter(*zip(*points, strict=True), color=colour, label=title, zorder=3)
            for row, point in zip(rows, points, strict=True):
                side = "center" if point[0] > 100 else "left"
                offset = (4, -13 if "shipped" in row["Run"] else 4)  # clear of its neighbour
                axes.annotate(row["Run"], point, offset, textcoords="offset points", ha=side, color=colour)
        axes.set(xlabel="Minutes of training", ylabel="mAP on VOC2007 test", xlim=(0, 140), ylim=(48, 85))
        axes.legend(loc="lower left", bbox_to_anchor=(0, 0.15), frameon=True)
        figure.savefig(DOCS / "accuracy.svg", metadata={"Date": None})
