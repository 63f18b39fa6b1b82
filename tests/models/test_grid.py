import torch
from hypothesis import example, given
from hypothesis import strategies as st

from yolov1.core.structures import NO_OBJECT
from yolov1.models import grid

# Sixty-fourths are exact in floating point, so the cell that a centre falls in is beyond doubt.
objects = st.lists(st.tuples(*[st.integers(0, 64)] * 2, *[st.integers(1, 32)] * 2, st.integers(0, 2)), max_size=12)


@given(objects, st.sampled_from([1, 5, 7]), st.integers(1, 3))
@example([(64, 64, 4, 4, 0)], 5, 1)
def test_decoding_the_targets_gives_back_each_cells_first_object(objects, side, boxes_per_cell):
    boxes = torch.tensor([[0, 0, 0, 0], *([x - w, y - h, x + w, y + h] for x, y, w, h, _ in objects)]) / 64
    labels = torch.tensor([NO_OBJECT, *(label for *_, label in objects)])
    expected = {}
    for slot, (x, y, *_) in enumerate(objects, 1):
        expected.setdefault(min(y * side // 64, side - 1) * side + min(x * side // 64, side - 1), slot)

    true = grid.encode(boxes[None], labels[None], side)
    box = torch.cat([true.centre, true.size.sqrt(), true.has_object[..., None]], dim=-1)
    output = torch.cat([*[box] * boxes_per_cell, true.label[..., None] == torch.arange(3)], dim=-1)
    (decoded,), (scores,) = grid.decode(output, boxes_per_cell)

    found = scores.nonzero().tolist()
    assert len(found) == len(expected) * boxes_per_cell
    for row, label in found:
        slot = expected[row // boxes_per_cell]
        assert label == labels[slot]
        torch.testing.assert_close(decoded[row], boxes[slot])
