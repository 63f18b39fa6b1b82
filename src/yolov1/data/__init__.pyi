from .datasets.custom import Custom as Custom
from .datasets.imagenet import ImageNet as ImageNet
from .datasets.shapes import Shapes as Shapes
from .datasets.voc import VOC as VOC
from .source import DataSource as DataSource
