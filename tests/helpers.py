"""Running the real commands, and making small inputs for them."""

import csv
import json
import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from preloaded import PreloadedProcess

from yolov1 import load_config
from yolov1.core.structures import Record, Split
from yolov1.data.transforms.settings import AugmentSettings

REPOSITORY = Path(__file__).parents[1]
FIXTURES = REPOSITORY / "tests" / "fixtures"
SHAPES_RUN = FIXTURES / "format-1/tiny"  # finds circles, squares and triangles
PHOTO = FIXTURES / "person.jpg"  # a frame of Intel's sample-videos (CC BY 4.0), with one person
TRAIN_PY = [sys.executable, str(REPOSITORY / "train.py")]
YOLOV1 = [str(Path(sys.executable).with_name("yolov1"))]
TRAIN = [*YOLOV1, "train"]
SIGNAL_AT_STEP = [sys.executable, str(REPOSITORY / "tests/signal_at_step.py")]
TWO_RANKS = ["trainer=ddp", "trainer.devices=2"]
TIMEOUT = 240


@contextmanager
def started(*command, env=None, cold=False, **options):
    """In a process group of its own, as a terminal or a scheduler would start it.

    Training is preloaded, unless it is to start `cold` or has an environment of its own. One of two runs that must
    agree starts cold, so that their hash seeds differ.
    """
    words, env = [str(part) for part in command], env or {}
    variables = {name: value for name, value in {**os.environ, **env}.items() if value is not None}
    is_plain = not cold and env.keys() <= {"SIGNAL_AT"} and options.keys() <= {"cwd"}
    if is_plain and words[:2] in (TRAIN, TRAIN_PY, SIGNAL_AT_STEP):
        process = PreloadedProcess(words, variables, **options)
    else:
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        process = subprocess.Popen(words, env=variables, text=True, start_new_session=True, **pipes, **options)
    try:
        yield process
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def finish(process, succeeds=True):
    stdout, stderr = process.communicate(timeout=TIMEOUT)
    assert (process.returncode == 0) == succeeds, f"{process.returncode}\n{stdout}\n{stderr}"
    assert "Traceback" not in stderr, stderr
    return subprocess.CompletedProcess(process.args, process.returncode, stdout, stderr)


def run(*command, succeeds=True, **options):
    with started(*command, **options) as process:
        return finish(process, succeeds)


def refusal(*command, **options):
    """The message of a command that must end as a user's mistake does."""
    message = run(*command, succeeds=False, **options).stderr.strip().rpartition("Error: ")[2]
    assert 1 <= len(message.splitlines()) <= 2, message
    return message


def run_until_signal(step, number, *overrides, to="group"):
    """Train, and have the signal arrive during this process's optimiser step number `step`."""
    env = {"SIGNAL_AT": f"{step} {number} {to}"}
    return run(*SIGNAL_AT_STEP, *overrides, env=env, succeeds=False)


def wait_for(condition, process):
    deadline = time.monotonic() + TIMEOUT
    while not condition():
        assert process.poll() is None, process.communicate()
        assert time.monotonic() < deadline
        time.sleep(0.001)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def evaluate(*arguments):
    return json.loads(run(*YOLOV1, "eval", *arguments, "--json").stdout)


def predict(*arguments, **options):
    lines = run(*YOLOV1, "predict", *arguments, "--json", **options).stdout.splitlines()
    return [json.loads(line) for line in lines]


def summary_of(folder):
    return json.loads((folder / "summary.json").read_text())


def rows_of(file):
    with file.open(newline="") as lines:
        return list(csv.DictReader(lines))


def column_of(folder, name):
    return [float(row[name]) for row in rows_of(folder / "metrics.csv") if row[name]]


def contents_of(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def spec_for(*overrides, classes=3):
    return load_config(*overrides).model.spec(tuple(f"class{number}" for number in range(classes)))


@cache
def _tiny_spec():
    return spec_for("model=tiny")


def pipeline_for(side, classes=("first", "second", "third"), **augment):
    from yolov1.data.transforms.pipeline import training_pipeline

    spec = _tiny_spec().model_copy(update={"input_size": side, "classes": classes})
    return training_pipeline(spec, AugmentSettings(**augment))


def train_here(folder, *overrides, **options):
    """Train in this process, which saves the seconds that importing takes."""
    from yolov1 import train

    return train(load_config(*overrides, "++data.num_workers=0", f"hydra.run.dir={folder}", **options))


def from_darknet_order(flat, side, boxes_per_cell, classes):
    """Darknet's vector is three blocks: class scores, confidences, boxes."""
    sizes = [side * side * count for count in (classes, boxes_per_cell, boxes_per_cell * 4)]
    scores, confidence, boxes = (block.unflatten(1, (side, side, -1)) for block in flat.split(sizes, dim=1))
    per_box = torch.cat([boxes.unflatten(-1, (boxes_per_cell, 4)), confidence.unsqueeze(-1)], dim=-1)
    return torch.cat([per_box.flatten(-2), scores], dim=-1)


def split_of(images, classes=("a", "b"), protocol="voc12"):
    """`images` is a list of lists of (label, box, difficult)."""
    records = [
        Record(
            Path(f"image{number}.jpg"),
            np.array([box for _, box, _ in objects], float).reshape(-1, 4),
            np.array([label for label, _, _ in objects], int),
            np.array([difficult for _, _, difficult in objects], bool),
        )
        for number, objects in enumerate(images)
    ]
    return Split("made", "test", tuple(classes), records, protocol)


def object_xml(name="cat", box=(11, 21, 40, 50), extra=""):
    corners = "".join(
        f"<{tag}>{value}</{tag}>" for tag, value in zip(("xmin", "ymin", "xmax", "ymax"), box, strict=True)
    )
    return f"<object><name>{name}</name>{extra}<bndbox>{corners}</bndbox></object>"


def make_devkit(folder, **splits):
    """A folder like VOC2007, whose images each hold a cat. `splits` maps names to ids."""
    for name in ("Annotations", "JPEGImages", "ImageSets/Main"):
        (folder / name).mkdir(parents=True, exist_ok=True)
    for split, ids in splits.items():
        (folder / "ImageSets/Main" / f"{split}.txt").write_text("".join(f"{image_id}\n" for image_id in ids))
        for image_id in ids:
            Image.new("RGB", (80, 60), "grey").save(folder / "JPEGImages" / f"{image_id}.jpg")
            (folder / "Annotations" / f"{image_id}.xml").write_text(f"<annotation>{object_xml()}</annotation>")
    return folder


def make_imagenet(root, count=8):
    """Three classes that their colour gives away."""
    for split in ("train", "val"):
        for synset, colour in (("n01", "red"), ("n02", "green"), ("n03", "blue")):
            (root / split / synset).mkdir(parents=True)
            for number in range(count):
                Image.new("RGB", (50, 40), colour).save(root / split / synset / f"{number}_{synset}.JPEG")
    return root
