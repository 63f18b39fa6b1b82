import math

import pytest
import torch

from yolov1 import load_config
from yolov1.core.parts import instantiate

STEPS_PER_EPOCH = 259  # 16,551 images, 64 at a time


def rates(config, steps, wanted):
    optimizer = torch.optim.SGD([torch.zeros(1)], config.optim.lr)
    scheduler = instantiate(config.optim.scheduler, "", optimizer=optimizer, progress=lambda step: step / steps)
    return [scheduler.load_state_dict({"last_epoch": step}) or optimizer.param_groups[0]["lr"] for step in wanted]


def test_the_full_run_has_the_papers_rates():
    expected = {0: 1e-3, 3: 1e-2, 74.9: 1e-2, 75.1: 1e-3, 104.9: 1e-3, 105.1: 1e-4, 134.9: 1e-4}
    steps = [round(epoch * STEPS_PER_EPOCH) for epoch in expected]
    assert rates(load_config("experiment=paper_yolo"), 135 * STEPS_PER_EPOCH, steps) == pytest.approx(
        [*expected.values()]
    )


def test_a_short_run_still_warms_up_and_decays():
    assert rates(load_config("optim.lr=1"), 20, range(20)) == pytest.approx(
        [0.1, 0.55, *[1] * 10, *[0.1] * 4, *[0.01] * 4]
    )


def test_the_cosine_schedule():
    found = rates(load_config("optim.lr=1", "optim/scheduler=cosine"), 100, [0, 25, 50, 100])
    assert found == pytest.approx([0.1, (1 + math.sqrt(0.5)) / 2, 0.5, 0])
