"""How every figure looks and is saved."""

import io
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler

from yolov1.core.files import write_file

COLOURS = [
    "#0072b2",
    "#d55e00",
    "#009e73",
    "#cc79a7",
    "#e69f00",
    "#56b4e9",
    "#555555",
]  # Okabe and Ito's, for colour-blind eyes

SETTINGS: Any = {
    "axes.prop_cycle": cycler(color=COLOURS),
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.axisbelow": True,
    "font.size": 9,
    "grid.color": "#e5e5e5",
    "legend.frameon": False,
    "pdf.fonttype": 42,  # which publishers ask for
    "svg.fonttype": "none",  # the browser's fonts know more scripts
    "text.parse_math": False,  # a class called $5 is text
}


def save(figure: Figure, path: Path) -> bytes:
    """Save the figure as `path`.pdf and `path`.svg, and return the SVG."""
    for kind in ("pdf", "svg"):
        figure.savefig(content := io.BytesIO(), format=kind)
        write_file(path.with_suffix(f".{kind}"), content.getvalue())
    return content.getvalue()
