"""One HTML page that holds all it shows, with its figures also beside it as files."""

import base64
import warnings
from collections.abc import Sequence
from pathlib import Path

import jinja2
import matplotlib

from yolov1.core.files import read_text, write_file
from yolov1.core.structures import Split
from yolov1.evaluation.findings import ANOTHER_CLASS, BADLY_PLACED, NOT_SEEN, Assessed, investigate
from yolov1.evaluation.scores import PROTOCOLS
from yolov1.report import charts, paper, style
from yolov1.report.gallery import SAID_COLOUR, TRUE_COLOUR, worst_mistakes

TEMPLATE = Path(__file__).with_name("page.html")
MEANINGS = {
    "correct": "The right class, with an IoU of 0.5 or more on an object that no better detection has taken.",
    "localization": "The right class, but with an IoU of 0.1 to 0.5, or a second box on the same object.",
    "similar": "An IoU of 0.1 or more with an object of a similar class, such as a cat for a dog.",
    "other": "An IoU of 0.1 or more with an object of an unrelated class.",
    "background": "No labelled object is there. If you see one, its label may be missing.",
    ANOTHER_CLASS: "A box fits the object, with an IoU of 0.5 or more, but names another class.",
    BADLY_PLACED: "A box of the right class touches the object, but fits it too loosely or belongs to its neighbour.",
    NOT_SEEN: "No box of its class reaches the best threshold there.",
}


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
    environment.filters["points"] = lambda fraction: f"{100 * fraction:.1f}"
    scores = detectors[0].scores
    page = environment.from_string(read_text(TEMPLATE)).render(
        split=split,
        method=f"{scores.split.protocol}: {PROTOCOLS[scores.split.protocol]}",
        notes=notes,
        detectors=detectors,
        svg=svg,
        galleries=[worst_mistakes(each, split) for each in detectors],
        quoted=paper.ACCURACY_AND_SPEED if paper.is_comparable(scores) and split.protocol == "voc07" else {},
        most={"curves": charts.MAX_CURVES, "bars": charts.MAX_BARS, "confused": charts.MAX_CONFUSED},
        meanings=MEANINGS,
        said_colour=SAID_COLOUR,
        true_colour=TRUE_COLOUR,
    )
    write_file(path, page.encode(errors="replace"))
