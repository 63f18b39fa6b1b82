from .config.building import build as build
from .config.composing import load_config as load_config
from .core.detections import Detections as Detections
from .core.errors import UserError as UserError
from .core.structures import Record as Record
from .inference.detector import Detector as Detector
from .runs.training import train as train
