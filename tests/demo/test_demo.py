import base64
import http.client
import io
import json
import re

import numpy as np
import pytest
from helpers import SHAPES_RUN, YOLOV1, free_port, started
from PIL import Image
from playwright.sync_api import expect
from videos import scene, write_video

from yolov1.weights.file import load_network, save_weights

pytestmark = pytest.mark.slow

MARKUP = "<img src=x onerror=alert(1)>"


@pytest.fixture(scope="module")
def weights(tmp_path_factory):
    network, weights = load_network(SHAPES_RUN), tmp_path_factory.mktemp("demo") / "model.safetensors"
    network.spec = network.spec.model_copy(update={"classes": ("circle", MARKUP, "triangle")})
    save_weights(weights, network)
    return weights


@pytest.fixture(scope="module")
def port(weights):
    with started(*YOLOV1, "demo", "--weights", weights, "--port", "0") as server:
        yield int(re.search(r"http://127\.0\.0\.1:(\d+)", server.stdout.readline())[1])


def post(port, body, path="/detect", **headers):
    connection = http.client.HTTPConnection("127.0.0.1", port)
    connection.request("POST", path, body, headers)
    response = connection.getresponse()
    return response.status, response.read().decode()


def test_only_its_own_page_and_sane_uploads_are_answered(port, tmp_path):
    Image.fromarray(scene()).save(tmp_path / "a.png")
    picture = (tmp_path / "a.png").read_bytes()
    status, answer = post(port, picture, Origin=f"http://127.0.0.1:{port}")
    assert (status, json.loads(answer)["detections"][0]["label"]) == (200, MARKUP)
    assert post(port, picture, Origin="http://elsewhere.test")[0] == 403
    assert post(port, picture, Origin=f"http://127.0.0.1:{port + 1}")[0] == 403
    assert post(port, picture, Host=f"elsewhere.test:{port}", Origin=f"http://elsewhere.test:{port}")[0] == 403
    assert post(port, bytes(32 * 2**20 + 1))[0] == 413
    assert [post(port, b"text", path)[0] for path in ("/detect", "/detect?width=7", "/detect?width=x")] == [400] * 3


# Keeps every stream that the page gets, and lets a test delay or refuse the next one.
WATCH_THE_CAMERA = """
window.streams = [];
const ask = navigator.mediaDevices.getUserMedia.bind(navigator.mediaDevices);
navigator.mediaDevices.getUserMedia = async (wanted) => {
  await window.permission;
  if (window.refusal) throw new DOMException("bare words", window.refusal);
  const stream = await ask(wanted);
  streams.push(stream);
  return stream;
};
window.live = () => streams.filter((stream) => stream.active).length;
"""


@pytest.fixture(scope="module")
def browser(chromium, tmp_path_factory):
    camera = write_video(tmp_path_factory.mktemp("camera") / "camera.y4m", scene(), codec="rawvideo")
    fakes = ["--use-fake-device-for-media-stream", "--use-fake-ui-for-media-stream"]
    return chromium(*fakes, f"--use-file-for-fake-video-capture={camera}")


@pytest.fixture
def page(browser, port):
    page, requested, errors = browser.new_page(bypass_csp=True), [], []
    page.add_init_script(WATCH_THE_CAMERA)
    page.on("request", lambda request: requested.append(request.url))
    page.on("pageerror", lambda error: errors.append(error))
    page.goto(f"http://127.0.0.1:{port}")
    yield page
    page.close()
    assert all("http://127.0.0.1:" in url or url.startswith("data:") for url in requested)
    assert errors == []


def show(page, path, picture=None, **options):
    """Open a file, and return the canvas once it shows the square."""
    if picture:
        picture.save(path, **options)
    page.set_input_files("#file", path)
    expect(page.locator("#found")).to_contain_text(MARKUP)
    return canvas_of(page)


def canvas_of(page):
    encoded = page.evaluate("document.getElementById('frame').toDataURL()").partition(",")[2]
    return np.asarray(Image.open(io.BytesIO(base64.b64decode(encoded))), int)


def test_the_camera_a_picture_a_video_and_the_threshold(page, tmp_path):
    found = page.locator("#found")
    page.click("#camera")
    expect(found).to_contain_text(MARKUP)
    expect(page.locator("#fps")).to_have_text(re.compile(r"\d"))
    assert page.locator("img").count() == 0

    Image.new("RGB", (160, 160), (40, 40, 40)).save(tmp_path / "bare.png")
    page.set_input_files("#file", tmp_path / "bare.png")
    expect(found).to_have_text("Nothing found")
    show(page, write_video(tmp_path / "a.webm", scene(), codec="libvpx"))
    page.fill("#threshold", "0.95")
    expect(found).to_have_text("Nothing found")

    page.goto(f"{page.url}demo.css")
    page.go_back()
    assert float(page.inner_text("#threshold-value")) == float(page.input_value("#threshold"))


def test_the_camera_is_off_whenever_it_is_not_shown(page, tmp_path):
    page.evaluate("void (window.permission = new Promise((resolve) => (window.allow = resolve)))")
    page.dblclick("#camera")
    show(page, tmp_path / "a.png", Image.fromarray(scene()))
    page.evaluate("allow()")
    page.wait_for_function("streams.length == 2 && live() == 0")
    for button, live in (("#camera", 1), ("#camera", 1), ("#pause", 0), ("#pause", 1), ("#stop", 0)):
        page.click(button)
        if live:
            expect(page.locator("#fps")).to_have_text(re.compile(r"\d"))
        assert page.evaluate("live()") == live
    assert not canvas_of(page).any()


@pytest.mark.parametrize(
    ("cause", "words"),
    [
        ("NotAllowedError", "Allow it"),
        ("NotFoundError", "No camera was found"),
        ("NotReadableError", "other program"),
        ("unplugged", "unplugged"),
        ("a.avi", "Convert it to H.264"),
        ("with-sound.mkv", "Convert it to H.264"),
        ("broken.png", "not a readable image"),
    ],
)
def test_a_failure_names_its_cause_and_remedy_and_clears_the_old_result(page, tmp_path, cause, words):
    show(page, tmp_path / "a.png", Image.fromarray(scene()))
    if cause == "unplugged":
        page.click("#camera")
        expect(page.locator("#fps")).to_have_text(re.compile(r"\d"))
        page.evaluate("streams[0].getTracks()[0].dispatchEvent(new Event('ended'))")
    elif cause == "broken.png":
        page.set_input_files("#file", {"name": cause, "mimeType": "image/png", "buffer": b"no picture"})
    elif "." in cause:  # in a codec that no browser has
        page.set_input_files("#file", write_video(tmp_path / cause, scene(), codec="ffv1", sound="sound" in cause))
    else:
        page.evaluate(f"window.refusal = '{cause}'")
        page.click("#camera")
    expect(page.locator("#message")).to_contain_text(words)
    assert (page.inner_text("#found"), page.inner_text("#fps"), canvas_of(page).any()) == ("", "-", False)


def test_it_says_when_the_server_is_gone_and_goes_on_when_it_is_back(page, weights, tmp_path):
    command = [*YOLOV1, "demo", "--weights", weights, "--port", port := free_port()]
    with started(*command) as server:
        server.stdout.readline()
        page.goto(f"http://127.0.0.1:{port}")
        show(page, write_video(tmp_path / "a.webm", scene(), codec="libvpx"))
    expect(page.locator("#message")).to_contain_text("The server doesn't answer")
    assert (page.inner_text("#found"), page.inner_text("#fps")) == ("", "-")
    with started(*command):
        expect(page.locator("#found")).to_contain_text(MARKUP)
        expect(page.locator("#fps")).to_have_text(re.compile(r"\d"))
        expect(page.locator("#message")).to_be_hidden()


def test_turned_and_transparent_pictures_are_shown_as_the_detector_saw_them(page, tmp_path):
    wide, exif = np.pad(scene(), ((0, 0), (0, 40), (0, 0)), "edge"), Image.Exif()
    exif[0x0112] = 6
    expected = show(page, tmp_path / "a.png", Image.fromarray(wide))
    for suffix in ("webp", "avif"):
        turned = show(page, tmp_path / f"a.{suffix}", Image.fromarray(np.rot90(wide)), exif=exif, quality=100)
        assert np.abs(turned - expected).mean() < 2
    Image.new("RGBA", (200, 160)).save(tmp_path / "clear.png")
    page.set_input_files("#file", tmp_path / "clear.png")
    page.fill("#threshold", "0.95")
    expect(page.locator("#found")).to_have_text("Nothing found")
    assert np.median(canvas_of(page)[expected[..., 3] == 255]) == canvas_of(page)[expected[..., 3] == 255].min() == 255


def test_captions_keep_their_size_and_stay_in_the_picture(page, tmp_path):
    page.set_viewport_size({"width": 400, "height": 700})
    page.evaluate("""() => {
      const fill = CanvasRenderingContext2D.prototype.fillRect;
      CanvasRenderingContext2D.prototype.fillRect = function (x, y, width, height) {
        window.caption = [this.getTransform().e + x + width, height * this.getTransform().d];
        fill.call(this, x, y, width, height);
      };
    }""")
    for side in (160, 3200):
        show(page, tmp_path / f"{side}.png", Image.fromarray(scene()[:, ::-1]).resize((side, side)))
        right, height = page.evaluate("caption")
        assert (right <= 400, height) == (True, 20)
