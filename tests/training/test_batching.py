import pytest
from hypothesis import given
from hypothesis import strategies as st

from yolov1.training.batching import BatchPlan, EvaluationSampler, TrainingSampler, plan_batches


@pytest.mark.parametrize(
    ("devices", "max_batch_size", "chosen", "expected"),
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
def test_a_step_has_64_images_wherever_it_can(devices, max_batch_size, chosen, expected):
    assert plan_batches(64, devices, 5000, max_batch_size, **chosen) == expected


def steps_of(images, plan, epoch):
    ranks = [list(TrainingSampler(images, plan, rank, seed=3, epoch=epoch)) for rank in range(plan.devices)]
    shard = plan.per_step // plan.devices
    return [{key for own in ranks for key in own[start : start + shard]} for start in range(0, len(ranks[0]), shard)]


@given(st.integers(1, 100), st.sampled_from([BatchPlan(2, 1, 4), BatchPlan(2, 2, 2), BatchPlan(1, 8, 1)]))
def test_steps_hold_the_same_keys_on_any_hardware(images, plan):
    steps = steps_of(images, plan, epoch=0)
    assert steps == steps_of(images, BatchPlan(8, 1, 1), epoch=0)
    assert steps != steps_of(images, plan, epoch=1)
    assert {len(step) for step in steps} == {8}
    assert {key.index for step in steps for key in step} == set(range(images))


@given(st.integers(1, 20), st.integers(1, 4))
def test_each_image_is_scored_once_and_every_rank_has_as_much_to_do(images, devices):
    shards = [list(EvaluationSampler(images, devices, rank)) for rank in range(devices)]
    assert sorted(key.index for shard in shards for key in shard if key.index < images) == list(range(images))
    assert len({len(shard) for shard in shards}) == 1
