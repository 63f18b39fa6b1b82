"""Each contender runs in a process of its own, so that its memory is its own and no threads are left over."""

import importlib
import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

YOLOV1 = Path(sys.executable).with_name("yolov1")
MAXRSS_IN_A_MEGABYTE = 2**20 if sys.platform == "darwin" else 2**10


class Outcome(NamedTuple):
    seconds: float
    megabytes: float  # at its peak, of the largest process
    value: Any  # what a function returned, or a command printed


class Row(NamedTuple):
    what: str
    ours: str
    megabytes: float
    beside: str = ""  # a peer, or a limit

    def __str__(self) -> str:
        return f"| {self.what} | {self.ours} | {self.megabytes:,.0f} | {self.beside} |"


def whole(outcome: Outcome | None, name: str = "Ultralytics") -> str:
    """A peer's process, for `Row.beside`."""
    return f"{name}: {outcome.seconds:.2f} s, {outcome.megabytes:,.0f} MB" if outcome else ""


def figure(outcome: Outcome | None, unit: str, name: str = "Ultralytics") -> str:
    """What a peer's function returned, for `Row.beside`."""
    return f"{name}: {outcome.value:,.1f} {unit}" if outcome else ""


def process_row(what: str, ours: Outcome, beside: str = "") -> Row:
    return Row(what, f"{ours.seconds:.2f} s", ours.megabytes, beside)


def figure_row(what: str, ours: Outcome, unit: str, beside: str = "") -> Row:
    return Row(what, f"{ours.value:,.1f} {unit}", ours.megabytes, beside)


def command(*words: object) -> Outcome:
    """In an empty folder. A child's peak starts at its parent's size, so a small process stands in between."""
    with tempfile.TemporaryDirectory() as folder:
        return Outcome(*json.loads(_output([sys.executable, __file__, "watch", *map(str, words)], folder)))


def call(function: str, *arguments: object, python: Path | str = sys.executable) -> Outcome:
    """`function` is "module.name" in this folder. Paths reach it as text."""
    outcome = command(python, __file__, "call", function, json.dumps(arguments, default=str))
    return outcome._replace(value=json.loads(outcome.value.splitlines()[-1]))


def typical(*words: object) -> Outcome:
    """The median of three runs of a command, for one that is too brief to time once."""
    return sorted(command(*words) for _ in range(3))[1]


def once(work: Callable[[], object]) -> float:
    """Seconds, for work that is long, or that differs the second time."""
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def peak_megabytes(whose: int = resource.RUSAGE_SELF) -> float:
    return resource.getrusage(whose).ru_maxrss / MAXRSS_IN_A_MEGABYTE


def _output(words: list[str], folder: str) -> str:
    result = subprocess.run(words, cwd=folder, capture_output=True, text=True)
    if result.returncode:
        sys.exit(f"{' '.join(words)} failed:\n{result.stdout[-2000:]}{result.stderr[-2000:]}")
    return result.stdout


if __name__ == "__main__":
    if sys.argv[1] == "watch":
        start = time.perf_counter()
        printed = _output(sys.argv[2:], os.curdir)
        print(json.dumps([time.perf_counter() - start, peak_megabytes(resource.RUSAGE_CHILDREN), printed]))
    else:
        sys.path.append(str(Path(__file__).parents[1] / "src"))  # the peer's environment gets our timer from here
        module, name = sys.argv[2].split(".")
        print(f"\n{json.dumps(getattr(importlib.import_module(module), name)(*json.loads(sys.argv[3])))}")
