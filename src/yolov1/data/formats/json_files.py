"""What the readers of JSON labels share."""

from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError

from yolov1.core.errors import UserError
from yolov1.core.files import read_text
from yolov1.core.names import normalised
from yolov1.data.formats.labels import refuse_if_huge

Name = Annotated[str, AfterValidator(normalised), Field(min_length=1)]


class Entry(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False, coerce_numbers_to_str=True, str_strip_whitespace=True)


def parse_json[Content: Entry](file: Path, kind: type[Content], whose: str, max_megabytes: int) -> Content:
    refuse_if_huge(file, max_megabytes)
    try:
        return kind.model_validate_json(read_text(file))
    except ValidationError as error:
        first = error.errors()[0]
        where = f" at {'.'.join(map(str, first['loc']))}" if first["loc"] else ""
        raise UserError(f"{file}: not {whose} JSON{where}: {first['msg']}.") from error
