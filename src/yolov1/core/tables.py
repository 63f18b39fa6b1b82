"""Our CSV files."""

import csv
import io
from collections.abc import Mapping, Sequence
from pathlib import Path

from yolov1.core.files import read_text, write_file


def read_metrics(path: Path) -> list[dict[str, str]]:
    """The rows of a metrics.csv, without their empty cells. A last line that a crash cut short is left out."""
    whole_lines = read_text(path).rpartition("\n")[0].splitlines() if path.exists() else []
    return [{key: value for key, value in row.items() if value} for row in csv.DictReader(whole_lines)]


def write_csv(path: Path, rows: Sequence[Mapping[str, object]]) -> None:
    """Write rows that all have the same keys. Text stays text in a spreadsheet."""
    text = io.StringIO()
    csv.writer(text).writerows([map(_not_a_formula, row) for row in (rows[0], *(row.values() for row in rows))])
    write_file(path, text.getvalue())


def _not_a_formula(value: object) -> object:
    """A spreadsheet would evaluate text that starts like a formula. Negative numbers are harmless."""
    if isinstance(value, str) and value.startswith(tuple("=+-@\t\r")) and value.strip("-+.e0123456789"):
        return f"'{value}"
    return value
