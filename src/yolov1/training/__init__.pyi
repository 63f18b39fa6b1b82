from .datamodule import DataModule as DataModule
from .loggers.csv import CSVLogger as CSVLogger
from .loggers.mlflow import MLflowLogger as MLflowLogger
from .loggers.wandb import WandbLogger as WandbLogger
from .schedulers import WarmupCosineLR as WarmupCosineLR
from .schedulers import WarmupDecayLR as WarmupDecayLR
from .tasks import ClassificationModule as ClassificationModule
from .tasks import DetectionModule as DetectionModule
