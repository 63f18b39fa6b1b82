"""train.py, with a real signal at a known moment. SIGNAL_AT is "STEP NUMBER group" or "STEP NUMBER process"."""

import itertools
import os
import sys

from torch.optim.optimizer import register_optimizer_step_post_hook

from yolov1.cli.main import main

step, number, target = os.environ["SIGNAL_AT"].split()
steps = itertools.count(1)


def send_signal(*_):
    if next(steps) == int(step) and os.environ.get("LOCAL_RANK", "0") == "0":
        (os.killpg if target == "group" else os.kill)(os.getpid(), int(number))


if __name__ == "__main__":
    register_optimizer_step_post_hook(send_signal)
    main(["train", *sys.argv[1:]])
