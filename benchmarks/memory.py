"""Memory over a run on ten times VOC's 16,551 images, with two workers. Linux only.

    python benchmarks/memory.py [EPOCHS]

The images are links to generated shapes and the network is tiny, so that what grows with the data would show.
"""

import itertools
import re
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from yolov1.core.tables import read_metrics
from yolov1.data.datasets.devkit import Devkit
from yolov1.data.datasets.shapes import Shapes

IMAGES = 165_510
TRAIN_PY = Path(__file__).parents[1] / "train.py"


def make_data(root: Path) -> None:
    Shapes(root).prepare()
    ids = [f"copy_{number}" for number in range(IMAGES)]
    for new, old in zip(ids, itertools.cycle(Devkit(root).ids("train"))):
        for pattern in ("JPEGImages/{}.jpg", "Annotations/{}.xml"):
            (root / pattern.format(new)).hardlink_to(root / pattern.format(old))
    Devkit(root).split_list("train").write_text("\n".join(ids))


def megabytes(pid: int) -> float:
    """Of the process and its children, with shared pages counted once."""
    total = 0
    for member in [pid, *Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]:
        with suppress(OSError, IndexError):  # it has just ended
            total += int(re.findall(r"Pss:\s+(\d+)", Path(f"/proc/{member}/smaps_rollup").read_text())[0])
    return total / 1024


def main(epochs: str = "1") -> None:
    with tempfile.TemporaryDirectory() as scratch:
        root, run = Path(scratch, "data"), Path(scratch, "run")
        make_data(root)
        settings = [f"data.root={root}", f"hydra.run.dir={run}", f"trainer.max_epochs={epochs}", "data.num_workers=2"]
        settings += ["experiment=quickstart", "model.input_size=32", "optim.batch_size=64", "data.test_split=null"]
        with subprocess.Popen([sys.executable, TRAIN_PY, *settings], stdout=subprocess.DEVNULL) as process:
            while process.poll() is None:
                if rows := read_metrics(run / "metrics.csv"):
                    print(f"step {int(rows[-1]['step']):6,}  {megabytes(process.pid):6,.0f} MB", flush=True)
                time.sleep(20)


if __name__ == "__main__":
    main(*sys.argv[1:])
