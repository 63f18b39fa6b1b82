"""Draws the README's plot from the table of minutes in docs/results.md: python benchmarks/plot.py"""

import re
from pathlib import Path

import matplotlib
from matplotlib.figure import Figure

from yolov1.report.paper import ACCURACY_AND_SPEED
from yolov1.report.style import COLOURS, SETTINGS

DOCS = Path(__file__).parents[1] / "docs"
MACHINES = {"fast": "ImageNet backbones, on a CPU with bfloat16", "slow": "DINOv2, caching included, on a slower CPU"}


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
            axes.text(0.5, score + 0.3, f"{name}, quoted", color="grey", fontsize=8)
        for (machine, title), colour in zip(MACHINES.items(), COLOURS, strict=False):
            rows = [row for row in table_of_minutes(DOCS / "results.md") if row["CPU"] == machine]
            points = [(float(row["Minutes"]), float(row["Test mAP"])) for row in rows]
            axes.scatter(*zip(*points, strict=True), color=colour, label=title, zorder=3)
            for row, point in zip(rows, points, strict=True):
                axes.annotate(row["Run"], point, (0, 6), textcoords="offset points", ha="center", color=colour)
        axes.set(xlabel="Minutes of training", ylabel="mAP on VOC2007 test", xlim=(0, 55), ylim=(48, 82))
        axes.legend(loc="upper left")
        figure.savefig(DOCS / "accuracy.svg", metadata={"Date": None})
