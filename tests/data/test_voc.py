import hashlib
import http.server
import tarfile
import threading
from pathlib import Path

import pytest
from helpers import TRAIN, make_devkit, object_xml, refusal, run, summary_of

from yolov1.core.errors import UserError
from yolov1.data.datasets.download import unpack
from yolov1.data.datasets.voc import ARCHIVES, VOC
from yolov1.data.loading import load_split
from yolov1.data.source import SplitNames, read_splits

IDS = {
    "trainval2007": [f"{number:06}" for number in range(60)],
    "test2007": [f"{number:06}" for number in range(100, 104)],
    "trainval2012": [f"2012_{number:06}" for number in range(20)],
}
USUAL = SplitNames("trainval", "holdout", "test")


@pytest.fixture(scope="module")
def tars(tmp_path_factory):
    """By the keys of ARCHIVES, as bytes."""
    found = {}
    for key, ids in IDS.items():
        folder = tmp_path_factory.mktemp(key)
        make_devkit(folder / "VOCdevkit" / f"VOC{key[-4:]}", **{key[:-4]: ids})
        with tarfile.open(folder / "all.tar", "w") as tar:
            tar.add(folder / "VOCdevkit", "VOCdevkit")
        found[key] = (folder / "all.tar").read_bytes()
    return found


@pytest.fixture(scope="module")
def checksums(tars):
    return {key: hashlib.md5(content).hexdigest() for key, content in tars.items()}


@pytest.fixture
def host(tars):
    """A local stand-in for the VOC host. Its `fault` makes it misbehave."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            server.requests.append(self.path)
            content = next(tars[key] for key, address in ARCHIVES.items() if key in tars and self.path == f"/{address}")
            if server.fault == "404":
                self.send_error(404)
                return
            self.send_response(200)
            if server.fault != "half, length unsaid":
                self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            self.wfile.write(content[: len(content) // 2] if server.fault else content)

        def log_message(self, *_):
            pass

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.fault, server.requests, server.url = None, [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def voc_at(root, years, needs_test, mirror, md5):
    return VOC(root, USUAL if needs_test else USUAL._replace(test=None), years, bool(mirror), mirror, md5)


def ids_of(split):
    return [record.id for record in split.records]


@pytest.mark.slow
def test_training_downloads_what_is_missing(tmp_path, host, checksums):
    source = [f"data.mirror={host.url}", *(f"data.md5.{key}='{md5}'" for key, md5 in checksums.items())]
    result = run(*TRAIN, "experiment=smoke", "data=voc", *source, "hydra.run.dir=run", cwd=tmp_path)
    assert len(host.requests) == 3
    assert "100%" in result.stderr
    assert "on VOC2007 test, 4 images (voc07" in result.stdout
    assert "Left out of the mean (no true boxes): aeroplane" in result.stdout
    assert "data=imagenet" in result.stdout  # how to do better than random weights
    assert summary_of(tmp_path / "run")["splits"]["train"] == "VOC2007 + VOC2012 trainval, 32 images"


@pytest.mark.slow
def test_a_host_that_is_down_gives_the_remedy(tmp_path, host):
    host.fault = "404"
    make_devkit(tmp_path / "data/VOCdevkit/VOC2007", trainval=IDS["trainval2007"], test=IDS["test2007"])
    message = refusal(*TRAIN, f"data.mirror={host.url}", "hydra.run.dir=run", cwd=tmp_path)
    assert "404" in message
    assert "data.years=[2007]" in message
    assert not (tmp_path / "run").exists()


@pytest.mark.slow
@pytest.mark.parametrize("mistake", ["model.backbone.name=resnet19", "model.weights=nowhere"])
def test_mistakes_show_before_any_download(tmp_path, host, mistake):
    message = refusal(*TRAIN, "experiment=smoke", "data=voc", f"data.mirror={host.url}", mistake, cwd=tmp_path)
    assert any(part in message for part in mistake.lstrip("+").split("="))
    assert host.requests == []


@pytest.mark.parametrize(("fault", "message"), [("half", "cut off"), ("half, length unsaid", "MD5")])
def test_a_cut_download_is_not_kept(tmp_path, host, checksums, fault, message):
    voc = voc_at(tmp_path, [2007], True, host.url, checksums)
    host.fault = fault
    with pytest.raises(UserError, match=message):
        voc.prepare()
    assert list(tmp_path.iterdir()) == []

    host.fault, host.requests = None, []
    voc.prepare()
    voc.prepare()
    assert len(host.requests) == 2
    assert ids_of(read_splits(voc, USUAL, None).test) == IDS["test2007"]


def test_local_tars_need_no_host(tmp_path, tars, checksums):
    for key, content in tars.items():
        (tmp_path / Path(ARCHIVES[key]).name).write_bytes(content)
    voc_at(tmp_path, [2007, 2012], True, None, checksums).prepare()
    for root in (tmp_path, tmp_path / "VOCdevkit", tmp_path / "VOCdevkit/VOC2007"):
        splits = read_splits(
            voc_at(root, [2012, 2007], True, None, checksums), SplitNames("trainval", None, "test"), None
        )
        assert ids_of(splits.train) == IDS["trainval2007"] + IDS["trainval2012"]
        assert ids_of(load_split(root, "test")[0]) == IDS["test2007"]


@pytest.mark.parametrize("checked", [True, False])
def test_a_cut_local_tar_is_refused_and_left_alone(tmp_path, tars, checksums, checked):
    (tar := tmp_path / Path(ARCHIVES["trainval2007"]).name).write_bytes(tars["trainval2007"][:100_000])
    with pytest.raises(UserError, match=tar.name):
        voc_at(tmp_path, [2007], False, None, checksums if checked else dict.fromkeys(checksums)).prepare()
    assert [path for path in tmp_path.rglob("*") if path.is_file()] == [tar]


def test_the_holdout_is_fixed_and_never_trained_on(tmp_path):
    make_devkit(tmp_path / "VOC2007", trainval=IDS["trainval2007"], test=IDS["test2007"])
    splits = read_splits(voc_at(tmp_path, [2007], True, None, {}), USUAL, None)
    assert ids_of(splits.val) == ["000003", "000008"]
    assert sorted(ids_of(splits.train) + ids_of(splits.val)) == IDS["trainval2007"]


def test_validating_on_test_images_under_another_name_is_refused(tmp_path):
    make_devkit(tmp_path / "VOC2007", trainval=["a"], mine=["b"], test=["b", "c"])
    with pytest.raises(UserError, match="shares images"):
        read_splits(voc_at(tmp_path, [2007], True, None, {}), SplitNames("trainval", "mine", "test"), None)


def test_a_misspelt_class_is_named(tmp_path):
    folder = make_devkit(tmp_path / "VOC2007", test=["a"])
    (folder / "Annotations/a.xml").write_text(f"<annotation>{object_xml('kat')}</annotation>")
    with pytest.raises(UserError, match=r"a\.xml: 'kat' is not one of"):
        read_splits(voc_at(tmp_path, [2007], True, None, {}), SplitNames("test", None, None), None)


def test_voc2008_counts_once_beside_2012_and_adds_to_the_large_holdout(tmp_path):
    of_2008 = [f"2008_{number:06}" for number in range(40)]
    make_devkit(tmp_path / "VOC2007", trainval=IDS["trainval2007"], test=IDS["test2007"])
    make_devkit(tmp_path / "VOC2008", trainval=of_2008)
    make_devkit(tmp_path / "VOC2012", trainval=of_2008 + IDS["trainval2012"])
    train, val, _ = read_splits(
        voc_at(tmp_path, [2007, 2008, 2012], True, None, {}), USUAL._replace(val="large_holdout")
    )
    assert sorted(ids_of(train) + ids_of(val)) == IDS["trainval2007"] + of_2008 + IDS["trainval2012"]
    assert (ids_of(val)[:2], len(val.records)) == (["000003", "000008"], 12)


def test_unpacking_needs_no_filter_and_writes_only_plain_files_inside_its_folder(tmp_path, monkeypatch):
    monkeypatch.delattr(tarfile.TarFile, "extractall")
    link, escape = tarfile.TarInfo("set/link"), tarfile.TarInfo("../../escaped")
    link.type, link.linkname = tarfile.SYMTYPE, str(tmp_path)
    for name, last in (("good", tarfile.TarInfo("set/link/inside")), ("bad", escape)):
        with tarfile.open(tmp_path / f"{name}.tar", "w") as tar:
            for member in (tarfile.TarInfo("set/marker"), link, last):
                tar.addfile(member)
    unpack(tmp_path / "good.tar", "set", tmp_path / "good", Path("marker"))
    with pytest.raises(UserError, match="outside its folder"):
        unpack(tmp_path / "bad.tar", "set", tmp_path / "bad", Path("marker"))
    assert {path.name for path in tmp_path.iterdir()} == {"good", "good.tar", "bad", "bad.tar"}
    assert (tmp_path / "good/link/inside").is_file()
