"""From a config to its data source. `yolov1 eval` needs that too, so it is apart from all that needs torch."""

from yolov1.config.schema import DataSettings
from yolov1.core.errors import UserError
from yolov1.core.parts import TARGET, instantiate
from yolov1.data.source import DataSource


def build_source(data: DataSettings) -> DataSource:
    if not isinstance(source := instantiate(data.source, "data", splits=data.split_names), DataSource):
        raise UserError(f"data: {data.source[TARGET]} must be a subclass of yolov1.data.DataSource.")
    return source
