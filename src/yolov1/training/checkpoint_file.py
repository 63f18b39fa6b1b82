"""Reading and writing a checkpoint: whole or not at all, and without unpickling code."""

import pickle
from pathlib import Path
from typing import Any

import torch
from lightning.pytorch.plugins.io import CheckpointIO

from yolov1.core.errors import UserError
from yolov1.core.files import replacing
from yolov1.core.migration import migrate_checkpoint, up_to_date


class CheckpointFile(CheckpointIO):
    """Lightning's own goes through the temporary folder, isn't atomic across file systems, and hides some errors."""

    def save_checkpoint(self, checkpoint: dict[str, Any], path: Any, storage_options: Any = None) -> None:
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        with replacing(Path(path)) as file:
            try:
                torch.save(checkpoint, file)
            except RuntimeError as error:  # torch's writer trips over a failed write, and reports that instead
                raise error.__context__ or error from None

    def load_checkpoint(self, path: Any, *args: Any, **kwargs: Any) -> dict[str, Any]:
        try:
            checkpoint = torch.load(path, map_location="cpu", weights_only=True)
        except pickle.UnpicklingError as error:
            raise UserError(f"{path} is refused: it holds more than tensors and plain data.") from error
        except (RuntimeError, EOFError, OSError) as error:
            raise UserError(f"{path} is not a whole checkpoint. Start a new run with model.weights=.") from error
        return up_to_date(path, checkpoint, migrate_checkpoint)

    def remove_checkpoint(self, path: Any) -> None:
        Path(path).unlink(missing_ok=True)
