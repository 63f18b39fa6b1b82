"""One HTML page that holds all it shows, with its figures also beside it as files."""

import base64
import warnings
from collections.abc import Sequence
from pathlib import Path

import jinja2
import matplotlib

from yolov1.core.files import read_text, write_file
from yolov1.core.structures import Split
from yolov1.evaluation.findings import Assessed, investigate
from yolov1.evaluation.scores import PROTOCOLS
from yolov1.report import charts, paper, style
from yolov1.report.gallery import worst_mistakes

TEMPLATE = Path(__file__).with_name("page.html")


def write_report(path: Path, assessed: Sequence[Assessed], split: Split, notes: Sequence[str]) -> None:
    detectors = [investigate(each, split) for each in assessed]
    folder = path.parent / "figures"
    folder.mkdir(parents=True, exist_ok=True)
    with matplotlib.rc_context(style.SETTINGS), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        drawers = (
            charts.ap_by_class,
            charts.precision_recall,
            charts.error_types,
            charts.map_by_size,
            charts.f1_by_threshold,
        )
        figures = {draw.__name__: draw(detectors) for draw in drawers}
        figures |= {f"confusion_{n}": charts.confusion(each, split.classes) for n, each in enumerate(detectors, 1)}
        svg = {name: style.save(figure, folder / name) for name, figure in figures.items()}

    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined)
    environment.filters["base64"] = lambda content: base64.b64encode(content).decode()
    environment.filters["points"] = lambda share: f"{100 * share:.1f}"
    scores = detectors[0].scores
    page = environment.from_string(read_text(TEMPLATE)).render(
        split=split,
        method=f"{scores.split.protocol}: {PROTOCOLS[scores.split.protocol]}",
        notes=notes,
        detectors=detectors,
        svg=svg,
        galleries=[worst_mistakes(each, split) for each in detectors],
        quoted=paper.ACCURACY_AND_SPEED
        if (split.dataset, split.name, split.protocol) == (*paper.SPLIT, "voc07")
        else {},
        most_curves=charts.MOST_CURVES,
    )
    write_file(path, page.encode(errors="replace"))
