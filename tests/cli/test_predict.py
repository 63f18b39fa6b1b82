import json
import resource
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

from yolov1.data.datasets.custom import read_dataset
from yolov1.inference.video import open_video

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


@pytest.mark.parametrize(("degrees", "mirror"), [(0, "hflip"), (0, "vflip"), (90, "hflip"), (180, None), (90, None)])
def test_a_video_is_turned_and_mirrored_as_ffmpeg_shows_it(tmp_path, degrees, mirror):
    stored = np.pad(scene(), ((0, 20), (0, 0), (0, 0)), "edge")
    video = write_video(tmp_path / "a.mov", stored, rotation=degrees, mirror=mirror)
    shown = np.rot90(stored, degrees // 90)  # FFmpeg turns anticlockwise first, and then mirrors
    shown = {"hflip": shown[:, ::-1], "vflip": shown[::-1], None: shown}[mirror]
    assert np.abs(next(open_video(video, "").frames).image - shown.astype(int)).mean() < 4


@pytest.mark.parametrize("number", [signal.SIGHUP, signal.SIGKILL])
def test_a_video_that_is_being_written_plays_after_a_signal(tmp_path, number):
    video = write_video(tmp_path / "a.mp4", scene(), 3000)
    with started(*YOLOV1, "predict", video, *WEIGHTS, "--json", "--out", tmp_path / "out") as process:
        for _ in range(200):
            process.stdout.readline()
        process.send_signal(number)
        process.communicate()
    with av.open(str(tmp_path / "out/a.mp4")) as copy:
        assert sum(packet.size > 0 for packet in copy.demux()) >= (200 if number == signal.SIGHUP else 140)


@pytest.mark.parametrize("source", ["pictures", "a.mp4"])
def test_a_full_disk_is_one_line_with_the_remedy(tmp_path, source):
    (tmp_path / "pictures").mkdir()
    noise = np.random.default_rng(0).integers(0, 256, (400, 400, 3), np.uint8)
    for number in range(3):
        Image.fromarray(noise).save(tmp_path / f"pictures/{number}.jpg")
    write_video(tmp_path / "a.mp4", noise, 40)
    limit = {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (30_000, 30_000))}
    (line,) = run(*YOLOV1, "predict", source, cwd=tmp_path, succeeds=False, **limit).stderr.splitlines()
    assert "Free some space" in line


def test_odd_pictures_are_named_and_the_rest_go_on(tmp_path):
    Image.fromarray(scene()).save(tmp_path / "a.webp", save_all=True, append_images=[Image.new("RGB", (SIDE, SIDE))])
    Image.new("L", (70_000, 20)).save(tmp_path / "b.bmp")
    Image.fromarray(scene()).save(tmp_path / "c.jpg")
    result = run(*YOLOV1, "predict", ".", *WEIGHTS, cwd=tmp_path, succeeds=False)
    assert "a.webp has 2 frames. Only the first is read" in result.stderr
    assert "70,000 x 20" in result.stderr
    assert {path.name for path in (tmp_path / "predictions").iterdir()} == {"a.webp", "c.jpg", "detections.jsonl"}


@pytest.mark.parametrize("format", ["voc", "yolo", "coco"])
def test_labels_make_a_data_set_that_reads_back_to_the_same_boxes(tmp_path, format):
    exif = Image.Exif()
    exif[0x0112] = 6
    (tmp_path / "in").mkdir()
    Image.fromarray(np.rot90(np.pad(scene(), ((0, 20), (0, 0), (0, 0)), "edge"))).save(tmp_path / "in/a.jpg", exif=exif)
    Image.fromarray(scene()[::-1]).save(tmp_path / "in/a.png")
    Image.new("RGB", (90, 60), (40, 40, 40)).save(tmp_path / "in/classes.jpg")
    write_video(tmp_path / "in/v.mp4", scene()[:, ::-1], 3)
    command = ["in", *WEIGHTS, "--labels", format, "--crops", "--classes", "Square", "--out", "set"]
    lines = predict(*command, cwd=tmp_path)

    dataset = read_dataset(tmp_path / "set")
    records = {record.id: record for record in dataset.read("all").records}
    assert (dataset.format, dataset.classes, any(each.blocking for each in dataset.problems)) == (
        format,
        ("square",),
        False,
    )
    for name, line in zip(["a", "a-2", "classes-2", *(f"v_frame00000{n}" for n in range(3))], lines, strict=True):
        np.testing.assert_allclose(
            records[name].boxes.ravel(), [x for each in line["detections"] for x in each["box"]], atol=1e-3
        )
        assert records[name].size == (line["width"], line["height"])
    assert records["a-2"].path.read_bytes() == (tmp_path / "in/a.png").read_bytes()
    assert len(list(tmp_path.glob("set/crops/square/*"))) == sum(len(line["detections"]) for line in lines) >= 5
    assert np.asarray(Image.open(tmp_path / "set/crops/square/a_1.jpg")).mean() > 140
    assert "never overwritten" in refusal(*YOLOV1, "predict", *command, cwd=tmp_path)


def test_tracking_keeps_an_id_through_a_gap_and_counts(tmp_path):
    frames = [
        np.roll(scene(), 2 * step, 1) if step not in (10, 11) else np.full_like(scene(), 40) for step in range(30)
    ]
    video = write_video(tmp_path / "a.mp4", frames)
    result = run(
        *YOLOV1, "predict", video, video.name, *WEIGHTS, "--track", "--classes", "square", "--json", cwd=tmp_path
    )
    lines = [json.loads(line)["detections"] for line in result.stdout.splitlines()]
    assert {found[0]["id"] for found in lines if found} == {1}
    assert result.stderr.count(": 1 square tracked") == 2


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
