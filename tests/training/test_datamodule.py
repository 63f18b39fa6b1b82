import os
from multiprocessing import current_process
from multiprocessing.connection import Client
from multiprocessing.resource_sharer import DupFd

import numpy as np

from yolov1.data.dataset import Sample, SampleKey
from yolov1.training.loader import make_loader


class DroppedHandover:
    """Does to its worker what a run does that is killed while it takes a batch: connects, and says nothing."""

    def __getitem__(self, key):
        offered = DupFd(0)
        Client(offered._id[0], authkey=current_process().authkey).close()
        os.close(offered.detach())  # they are served in turn, so the dropped one is over by now
        return Sample(np.zeros((8, 8, 3), np.uint8), np.zeros((0, 4)), np.zeros(0), (8, 8), key.index)


def test_a_worker_is_silent_when_the_run_vanishes_during_a_handover(capfd):
    (batch,) = make_loader(DroppedHandover(), [SampleKey(3)], batch_size=1, workers=1, pin_memory=False)
    assert batch.indices.tolist() == [3]
    assert capfd.readouterr().err == ""
