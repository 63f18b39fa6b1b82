import json
import signal
import socket
import threading
import time
from contextlib import suppress
from fractions import Fraction

import av
import cv2
import numpy as np
import pytest
from helpers import SHAPES_RUN, YOLOV1, contents_of, finish, predict, refusal, run, started
from PIL import Image
from videos import SIDE, SQUARE, scene, write_video

WEIGHTS = ["--weights", SHAPES_RUN]


def assert_finds_the_square(line):
    assert line["detections"][0]["label"] == "square"
    np.testing.assert_allclose(line["detections"][0]["box"], SQUARE, atol=12)


def test_folders_globs_and_broken_files(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    for name in ("in/a/same.jpg", "in/b/same.JPG", "in/größe [1].png"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(np.rot90(scene())).save(tmp_path / name, exif=exif)
    for name in ("in/broken.jpg", "in/broken.mp4", "in/._hidden.jpg", "in/notes.txt"):
        (tmp_path / name).write_text("no picture")
    before = contents_of(tmp_path)

    result = run(*YOLOV1, "predict", "in", *WEIGHTS, "--out", "in", cwd=tmp_path, succeeds=False)

    assert [line.split()[1] for line in result.stderr.splitlines()] == ["in/broken.jpg", "in/broken.mp4", "2"]
    after = contents_of(tmp_path)
    assert before.items() <= after.items()
    assert {path.name for path in after.keys() - before} == {
        "same.jpg",
        "same-2.jpg",
        "größe [1]-2.png",
        "detections.jsonl",
    }
    assert np.abs(np.asarray(Image.open(tmp_path / "in/same.jpg"), int) - scene()).max() > 100
    lines = predict("in/*/same.*", "in/größe [1].png", *WEIGHTS, cwd=tmp_path)
    assert lines == [json.loads(line) for line in (tmp_path / "in/detections.jsonl").read_text().splitlines()]
    assert contents_of(tmp_path) == after
    for line in lines:
        assert_finds_the_square(line)


def test_a_phones_video_is_upright_at_its_own_rate_and_browsers_can_play_the_copy(tmp_path):
    sideways = np.rot90(np.pad(scene(), ((0, 20), (0, 0), (0, 0)), "edge"))
    video = write_video(tmp_path / "12:30.mov", sideways, rotation=-90)
    assert np.abs(cv2.VideoCapture(str(video)).read()[1][:SIDE, :, ::-1] - scene().astype(int)).mean() < 4

    lines = predict(video.name, *WEIGHTS, "--out", "out", cwd=tmp_path)

    assert [(line["frame"], line["width"], line["height"]) for line in lines] == [(n, 160, 180) for n in range(12)]
    assert_finds_the_square(lines[-1])
    with av.open(str(tmp_path / "out/12:30.mp4")) as copy:
        (stream,) = copy.streams
        assert (stream.cctx.name, stream.cctx.pix_fmt, stream.cctx.height, stream.frames) == (
            "h264",
            "yuv420p",
            180,
            12,
        )
        assert stream.average_rate == Fraction(30000, 1001)
    content = (tmp_path / "out/12:30.mp4").read_bytes()
    assert content.index(b"moov") < content.index(b"mdat")


def test_videos_that_are_odd_joined_or_cut_short(tmp_path):
    odd = write_video(tmp_path / "odd.webm", scene()[:-1, :-1], codec="libvpx")
    cut = write_video(tmp_path / "cut.mp4", scene(), 30, options={"movflags": "faststart"})
    cut.write_bytes(cut.read_bytes()[:-110])
    matroska = write_video(tmp_path / "cut.mkv", scene(), 60)
    matroska.write_bytes(matroska.read_bytes()[:-600])
    joined = write_video(tmp_path / "joined.ts", scene(), rate=10)
    joined.write_bytes(2 * joined.read_bytes())
    result = run(
        *YOLOV1, "predict", cut, matroska, "nowhere", odd, joined, *WEIGHTS, "--out", tmp_path / "out", succeeds=False
    )
    assert all(name in result.stderr for name in ("cut.mp4", "cut.mkv", "nowhere", "3 of the 5"))
    with av.open(str(tmp_path / "out/joined.mp4")) as copy:
        assert [frame.time for frame in copy.decode()] == pytest.approx(np.arange(24) / 10)
    with av.open(str(tmp_path / "out/odd.mp4")) as copy:
        assert len(list(copy.decode())) == 12


def test_a_live_stream_drops_frames_hides_its_password_and_ends_as_a_playable_file(tmp_path):
    jpeg = cv2.imencode(".jpg", scene()[..., ::-1])[1].tobytes()
    part = b"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n%b\r\n" % (len(jpeg), jpeg)

    def serve():
        connection, _ = server.accept()
        with connection, suppress(OSError):
            connection.recv(4096)
            connection.sendall(b"HTTP/1.1 200 OK\r\nContent-Type: multipart/x-mixed-replace; boundary=frame\r\n\r\n")
            while True:
                connection.sendall(50 * part)
                time.sleep(0.01)

    with socket.create_server(("127.0.0.1", 0)) as server:
        threading.Thread(target=serve, daemon=True).start()
        place = f"127.0.0.1:{server.getsockname()[1]}"
        command = [
            *YOLOV1,
            "predict",
            f"http://me:secret@{place}/secret?key=secret",
            *WEIGHTS,
            "--json",
            "--out",
            tmp_path,
        ]
        with started(*command, env={"no_proxy": "127.0.0.1"}) as process:
            lines = [json.loads(process.stdout.readline()) for _ in range(30)]
            process.send_signal(signal.SIGTERM)
            finish(process, succeeds=False)
    assert lines[-1]["frame"] > 29
    assert lines[0]["source"] == f"http://{place}"
    with av.open(str(tmp_path / "stream.mp4")) as copy:
        assert len(list(copy.decode())) >= 29


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["nowhere.jpg"], "no pictures or videos at nowhere.jpg"),
        (["0", "--weights", "nowhere"], "no weights at nowhere"),
    ],
)
def test_mistakes_are_named_and_leave_nothing(tmp_path, arguments, message):
    assert message in refusal(*YOLOV1, "predict", *arguments, cwd=tmp_path)
    assert not list(tmp_path.iterdir())


def test_bench_reports_stages_and_size():
    report = json.loads(run(*YOLOV1, "bench", *WEIGHTS, "--json").stdout)
    assert list(report["latency"]) == ["decode", "resize", "network", "suppress", "array to boxes"]
    layers = [(56, 27, 16), (56, 144, 32), (28, 288, 64), (14, 576, 96), (7, 864, 16), (7, 144, 16), (7, 16, 13)]
    assert report["flops"] == sum(2 * side**2 * inputs * outputs for side, inputs, outputs in layers)
