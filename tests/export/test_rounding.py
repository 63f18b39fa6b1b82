import numpy as np
import pytest

from yolov1.export.rounding import round_with_feedback


def test_independent_inputs_are_rounded_to_the_nearest():
    weights = np.random.default_rng(0).uniform(-70, 70, (3, 4, 9))
    moments = np.tile(np.diag(np.arange(1.0, 10)), (3, 1, 1))
    np.testing.assert_array_equal(round_with_feedback(weights, moments, -64, 63), weights.round().clip(-64, 63))


@pytest.mark.parametrize("seed", range(5))
def test_errors_cancel_where_inputs_go_together(seed):
    rng = np.random.default_rng(seed)
    inputs = rng.normal(size=(2, 500, 1)) + 0.2 * rng.normal(size=(2, 500, 30))
    weights = rng.uniform(-63, 63, (2, 8, 30))
    rounded = round_with_feedback(weights, inputs.swapaxes(1, 2) @ inputs, -64, 63)
    ours, nearest = (np.square(inputs @ (each - weights).swapaxes(1, 2)).sum() for each in (rounded, weights.round()))
    assert (rounded == rounded.round().clip(-64, 63)).all()
    assert ours < nearest / 4
