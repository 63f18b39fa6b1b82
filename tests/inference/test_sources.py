import pytest

from yolov1.inference.sources import find_sources


@pytest.mark.parametrize(
    "rest", ["me:se#cr/e[t@cam:554/live", "cam:554/user=me&password=secret.sdp", "cam:554?key=secret"]
)
def test_a_stream_is_named_by_its_host_alone(rest):
    (source,) = find_sources(f"rtsp://{rest}", None)
    assert (source.name, source.stem) == ("rtsp://cam:554", "stream")


@pytest.mark.parametrize("argument", [".", "**/*.jpg", "*"])
def test_earlier_results_are_not_input(tmp_path, monkeypatch, argument):
    monkeypatch.chdir(tmp_path)
    for folder in ("day", "out"):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "a.jpg").touch()
    assert [source.name for source in find_sources(argument, tmp_path / "out")] == ["day/a.jpg"]
