import pytest
from helpers import settings_for

from yolov1.training.schedule import rate_factor

STEPS_PER_EPOCH = 259  # 16,551 images, 64 at a time


@pytest.mark.parametrize(
    ("epoch", "rate"), [(0, 1e-3), (3, 1e-2), (74.9, 1e-2), (75.1, 1e-3), (104.9, 1e-3), (105.1, 1e-4), (134.9, 1e-4)]
)
def test_the_full_run_has_the_papers_rates(epoch, rate):
    optim = settings_for("experiment=paper_yolo").optim
    assert optim.lr * rate_factor(optim.schedule, round(epoch * STEPS_PER_EPOCH), epoch / 135) == pytest.approx(rate)


def test_a_short_run_still_warms_up_and_decays():
    schedule = settings_for().optim.schedule
    factors = [rate_factor(schedule, step, step / 20) for step in range(20)]
    assert factors == pytest.approx([0.1, 0.55, *[1] * 10, *[0.1] * 4, *[0.01] * 4])
