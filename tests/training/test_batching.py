import pytest
from hypothesis import given
from hypothesis import strategies as st

from yolov1.training.batching import BatchPlan, ShuffledDraws, plan_batches, scoring_draws


@pytest.mark.parametrize(
    ("devices", "roomy", "chosen", "expected"),
    [
        (1, 16, {}, (16, 1, 4)),
        (1, 64, {}, (64, 1, 1)),
        (2, 16, {}, (16, 2, 2)),
        (8, 64, {}, (8, 8, 1)),
        (1, 12, {}, (8, 1, 8)),
        (1, 31, {}, (16, 1, 4)),
        (3, 64, {}, (21, 3, 1)),
        (2, 64, {"per_device": 8}, (8, 2, 4)),
        (1, 16, {"per_device": 128}, (128, 1, 1)),
        (1, 16, {"accumulate": 2}, (32, 1, 2)),
    ],
)
def test_a_step_has_64_images_wherever_it_can(devices, roomy, chosen, expected):
    assert plan_batches(64, devices, 5000, roomy, **chosen) == expected


def steps_of(images, plan, epoch):
    ranks = [list(ShuffledDraws(images, plan, rank, seed=3, epoch=epoch)) for rank in range(plan.devices)]
    share = plan.per_step // plan.devices
    return [{draw for own in ranks for draw in own[start : start + share]} for start in range(0, len(ranks[0]), share)]


@given(st.integers(1, 100), st.sampled_from([BatchPlan(2, 1, 4), BatchPlan(2, 2, 2), BatchPlan(1, 8, 1)]))
def test_steps_hold_the_same_draws_on_any_hardware(images, plan):
    steps = steps_of(images, plan, epoch=0)
    assert steps == steps_of(images, BatchPlan(8, 1, 1), epoch=0)
    assert steps != steps_of(images, plan, epoch=1)
    assert {len(step) for step in steps} == {8}
    assert {draw.place for step in steps for draw in step} == set(range(images))


@given(st.integers(1, 20), st.integers(1, 4))
def test_each_image_is_scored_once_and_every_rank_has_as_much_to_do(images, devices):
    shares = [scoring_draws(images, devices, rank) for rank in range(devices)]
    assert sorted(draw.place for share in shares for draw in share if draw.place < images) == list(range(images))
    assert len({len(share) for share in shares}) == 1
