"""The settings under `optim`. `conf/optim/paper.yaml` says what each one means."""

from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt

from yolov1.core.parts import Part
from yolov1.core.spec import Fraction, Probability, Strict


class OptimSettings(Strict):
    optimizer: Part
    scheduler: Part
    lr: PositiveFloat
    backbone_share: Fraction = 1
    weight_decay: NonNegativeFloat
    batch_size: PositiveInt
    max_gradient_norm: PositiveFloat | None
    ema_decay: Probability | None

    @property
    def parts(self) -> dict[str, Part]:
        return {"optim.optimizer": self.optimizer, "optim.scheduler": self.scheduler}
