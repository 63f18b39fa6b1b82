import http.client
import json
import re
import shutil

import pytest
from helpers import SHAPES_RUN, YOLOV1, started
from PIL import Image
from playwright.sync_api import expect, sync_playwright
from videos import scene, write_video

from yolov1.weights.file import load_network, save_weights

pytestmark = pytest.mark.slow

MARKUP = "<img src=x onerror=alert(1)>"


@pytest.fixture(scope="module")
def port(tmp_path_factory):
    network, weights = load_network(SHAPES_RUN), tmp_path_factory.mktemp("demo") / "model.safetensors"
    network.spec = network.spec.model_copy(update={"classes": ("circle", MARKUP, "triangle")})
    save_weights(weights, network)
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


def test_the_page_in_chromium(port, tmp_path):
    if not (chromium := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("Chromium is not installed")
    camera = write_video(tmp_path / "camera.y4m", scene(), codec="rawvideo")
    fake_camera = ["--use-fake-device-for-media-stream", "--use-fake-ui-for-media-stream"]
    Image.new("RGB", (160, 160), (40, 40, 40)).save(tmp_path / "bare.png")
    (tmp_path / "broken.png").write_text("no picture")
    with sync_playwright() as playwright:
        options = [*fake_camera, f"--use-file-for-fake-video-capture={camera}"]
        page = playwright.chromium.launch(executable_path=chromium, args=options).new_page()
        requested = []
        page.on("request", lambda request: requested.append(request.url))
        page.goto(f"http://127.0.0.1:{port}")
        expect.set_options(timeout=30_000)
        found = page.locator("#found")

        page.click("#camera")
        expect(found).to_contain_text(MARKUP)
        expect(page.locator("#fps")).to_have_text(re.compile(r"\d"))
        assert page.locator("img").count() == 0

        page.set_input_files("#file", tmp_path / "bare.png")
        expect(found).to_have_text("Nothing found")
        page.set_input_files("#file", write_video(tmp_path / "a.webm", scene(), codec="libvpx"))
        expect(found).to_contain_text(MARKUP)
        page.fill("#threshold", "0.95")
        expect(found).to_have_text("Nothing found")
        page.set_input_files("#file", tmp_path / "broken.png")
        expect(page.locator("#message")).to_contain_text("not a readable image")
    assert all(f"http://127.0.0.1:{port}/" in url for url in requested)
