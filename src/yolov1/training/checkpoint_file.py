"""Reading and writing a checkpoint: whole or not at all, and without unpickling code."""

import pickle
from pathlib import Path
from typing import Any

import numpy as np
import torch
from lightning.pytorch.plugins.io import CheckpointIO

from yolov1.core.errors import UserError
from yolov1.core.files import replacing
from yolov1.core.migration import migrate_checkpoint, up_to_date

HANDED_BACK = ".temp.ckpt"  # the bare weights that Lightning's spawned ranks pass to their parent
USERS_STATE = ("lr_schedulers", "optimizer_states", "callbacks")


class CheckpointFile(CheckpointIO):
    """Lightning's own goes through the temporary folder, isn't atomic across file systems, and hides some errors."""

    def __init__(self, folder: Path | None = None) -> None:
        self.folder, self._written = folder, set[Path]()

    def save_checkpoint(self, checkpoint: dict[str, Any], path: Any, storage_options: Any = None) -> None:
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        # NumPy's numbers and a scheduler's functions would need unpickling. A resumed run makes the functions again.
        checkpoint = checkpoint | {key: _plain(checkpoint[key]) for key in USERS_STATE if key in checkpoint}
        with replacing(Path(path)) as file:
            try:
                torch.save(checkpoint, file)
            except RuntimeError as error:  # torch's writer trips over a failed write, and reports that instead
                raise error.__context__ or error from None
        self._written.add(Path(path))
        if foreign := torch.serialization.get_unsafe_globals_in_checkpoint(path):
            raise UserError(
                f"{path} could never be resumed: it holds a {foreign[0]}. Keep to tensors and plain data in the "
                "state_dict of your scheduler, optimiser and callbacks."
            )

    def load_checkpoint(self, path: Any, *args: Any, **kwargs: Any) -> dict[str, Any]:
        try:
            checkpoint = torch.load(path, map_location="cpu", weights_only=True)
        except pickle.UnpicklingError as error:
            raise UserError(f"{path} is refused: it holds more than tensors and plain data.") from error
        except (RuntimeError, EOFError, OSError) as error:
            raise UserError(f"{path} is not a whole checkpoint. Start a new run with model.weights=.") from error
        if Path(path).name != HANDED_BACK:
            return up_to_date(path, checkpoint, migrate_checkpoint)
        self._written.add(Path(path))  # by a rank of this run, so it may be removed
        return checkpoint

    def remove_checkpoint(self, path: Any) -> None:
        """A stored checkpoint can name any file as its predecessor, so only the run's own are removed."""
        is_inside = self.folder and Path(path).resolve().is_relative_to(self.folder.resolve())
        if Path(path) in self._written or (is_inside and Path(path).suffix == ".ckpt"):
            Path(path).unlink(missing_ok=True)


def _plain(state: Any) -> Any:
    if type(state) is dict:
        return {key: _plain(value) for key, value in state.items() if not callable(value)}
    if type(state) in (list, tuple):
        return type(state)(map(_plain, state))
    return state.item() if isinstance(state, np.generic) else state
