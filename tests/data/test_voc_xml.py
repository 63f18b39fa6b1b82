import pytest
from helpers import object_xml
from hypothesis import given
from hypothesis import strategies as st

from yolov1.core.errors import UserError
from yolov1.data.formats.labels import LabelledBox
from yolov1.data.formats.voc_xml import read_annotation, write_voc_xml

CAT = LabelledBox("cat", (10, 20, 40, 50), False)


def read(folder, objects, encoding="utf-8", start=""):
    (folder / "a.xml").write_bytes(f"{start}<annotation>{objects}</annotation>".encode(encoding))
    return read_annotation(folder / "a.xml").objects


@pytest.mark.parametrize(
    ("objects", "expected"),
    [
        (object_xml(), [CAT]),
        (object_xml("\r\n\tcat ", (" 11.0", "21\n", "4e1", 50)), [CAT]),
        (object_xml(extra="<difficult>Unspecified</difficult>"), [CAT]),
        (object_xml(extra="<difficult/>"), [CAT]),
        (object_xml(extra="<difficult>None</difficult>"), [CAT]),
        (object_xml(extra="<difficult>2</difficult>"), [CAT._replace(difficult=True)]),
        (f"<objects>{object_xml()}</objects>", [CAT]),
        (object_xml(extra="<difficult> 1 </difficult>"), [CAT._replace(difficult=True)]),
        (object_xml(extra=object_xml("head", (1, 1, 2, 2)).replace("object", "part")), [CAT]),
        (object_xml(box=(3.5, 4, 3.5, 4)), [CAT._replace(box=(2.5, 3, 3.5, 4))]),
        ("", []),
    ],
)
def test_objects_as_tools_write_them(tmp_path, objects, expected):
    assert read(tmp_path, objects) == expected


@pytest.mark.parametrize(
    ("encoding", "start"),
    [("utf-8-sig", ""), ("utf-16", ""), ("latin-1", '\n<?xml version="1.0" encoding="ISO-8859-1"?>\r\n')],
)
def test_encodings(tmp_path, encoding, start):
    assert read(tmp_path, object_xml("café"), encoding, start) == [CAT._replace(name="café")]


@pytest.mark.parametrize(
    "objects",
    [
        "<object>",
        "<object><name>cat</name></object>",
        object_xml(""),
        object_xml(box=("1,5", 2, 3, 4)),
        object_xml(box=(9, 2, 3, 4)),
        object_xml(box=(1, 2, "inf", 4)),
    ],
)
def test_a_broken_file_is_named(tmp_path, objects):
    with pytest.raises(UserError, match=r"a\.xml"):
        read(tmp_path, objects)


names = st.text("aZ9é猫<&\"' ", min_size=1).filter(lambda name: name == " ".join(name.split()))
boxes = st.tuples(*[st.integers(0, 99)] * 2, *[st.integers(100, 999)] * 2)


@given(st.lists(st.builds(LabelledBox, names, boxes, st.booleans())))
def test_round_trip(tmp_path_factory, objects):
    write_voc_xml(path := tmp_path_factory.getbasetemp() / "round.xml", objects, (500, 500), "a.jpg")
    assert read_annotation(path).objects == objects
