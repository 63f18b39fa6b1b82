"""Serves the page, and answers each picture that it posts with boxes."""

import asyncio
import base64
from collections.abc import Awaitable, Callable
from pathlib import Path

import cv2
import numpy as np
from aiohttp import web

from yolov1.core.decoding import decode
from yolov1.core.errors import UserError, explain
from yolov1.core.images import encode_jpeg, scaled_to, size_of
from yolov1.core.structures import Array
from yolov1.inference.detector import Detector

HOST = "127.0.0.1"
MAX_UPLOAD_BYTES = 32 * 2**20
MAX_SHOWN_SIDE = 2560
LOWEST_SCORE = 0.05  # the page's slider filters from here up
PAGE = Path(__file__).with_name("page")
FILES = {"/": "index.html", **{f"/{file.name}": file.name for file in PAGE.iterdir()}}
POLICY = "default-src 'self'; img-src 'self' blob: data:; media-src blob:; frame-ancestors 'none'"
HEADERS = {"Content-Security-Policy": POLICY, "Cache-Control": "no-cache"}

Handler = Callable[[web.Request], Awaitable[web.StreamResponse]]


def make_app(detector: Detector) -> web.Application:
    async def page(request: web.Request) -> web.FileResponse:
        return web.FileResponse(PAGE / FILES[request.path], headers=HEADERS)

    def look(body: bytes, canvas_width: str | None) -> dict[str, object]:
        image = decode(body, "That").pixels if canvas_width is None else _from_canvas(body, canvas_width)
        width, height = size_of(image)
        answer = {"width": width, "height": height, "detections": detector(image).as_json()}
        if canvas_width is None:
            shown = encode_jpeg(scaled_to(image, min(max(width, height), MAX_SHOWN_SIDE)))
            return answer | {"picture": f"data:image/jpeg;base64,{base64.b64encode(shown).decode()}"}
        return answer

    async def detect(request: web.Request) -> web.Response:
        try:
            return web.json_response(await asyncio.to_thread(look, await request.read(), request.query.get("width")))
        except UserError as error:
            raise web.HTTPBadRequest(text=explain(error)) from error

    app = web.Application(client_max_size=MAX_UPLOAD_BYTES, middlewares=[_own_page_only])
    app.add_routes([*(web.get(path, page) for path in FILES), web.post("/detect", detect)])
    return app


@web.middleware
async def _own_page_only(request: web.Request, handler: Handler) -> web.StreamResponse:
    """Any site can post to this machine, and one that points its own name at it could read the answers too."""
    own = f"http://{request.host}"
    if request.host.partition(":")[0] not in (HOST, "localhost") or request.headers.get("Origin", own) != own:
        raise web.HTTPForbidden(text="The demo answers only its own page.")
    return await handler(request)


def _from_canvas(pixels: bytes, width: str) -> Array:
    """Frames come as raw RGBA: within one machine, copying is much faster than JPEG."""
    try:
        return cv2.cvtColor(np.frombuffer(pixels, np.uint8).reshape(-1, int(width), 4), cv2.COLOR_RGBA2RGB)
    except (ValueError, cv2.error) as error:
        raise UserError("Those are not RGBA pixels of that width.") from error
