// The picture on show and its boxes. The canvas has the screen's pixels, so captions keep their size.

const GOLDEN_ANGLE = 137.5;
const LINE = 2;
const CAPTION_HEIGHT = 20;

const element = (id) => document.getElementById(id);
const canvas = element("frame");
const pen = canvas.getContext("2d");
const still = new OffscreenCanvas(1, 1).getContext("2d"); // a copy of the picture, so that the slider can redraw it
const hues = new Map();
let answer = null;

export function show(picture, its) {
  Object.assign(still.canvas, { width: picture.width, height: picture.height });
  still.drawImage(picture, 0, 0);
  answer = its;
  redraw();
}

export function clear() {
  answer = null;
  redraw();
}

export function redraw() {
  const { clientWidth, clientHeight } = canvas;
  [canvas.width, canvas.height] = [clientWidth, clientHeight].map((side) => Math.round(side * devicePixelRatio));
  element("found").textContent = "";
  if (!answer) return;

  const scale = Math.min(clientWidth / answer.width, clientHeight / answer.height);
  const [width, height] = [answer.width * scale, answer.height * scale];
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.translate((clientWidth - width) / 2, (clientHeight - height) / 2);
  pen.drawImage(still.canvas, 0, 0, width, height);
  if (!answer.detections) return;

  const visible = answer.detections.filter(({ score }) => score > element("threshold").value);
  Object.assign(pen, { lineWidth: LINE, font: "14px system-ui, sans-serif", textBaseline: "middle" });
  for (const { label, score, box } of visible.toReversed()) {
    if (!hues.has(label)) hues.set(label, (hues.size + 1) * GOLDEN_ANGLE);
    const [x0, y0, x1, y1] = box.map((value) => value * scale);
    const caption = `${label} ${score.toFixed(2)}`;
    const length = Math.min(clientWidth, pen.measureText(caption).width + 4 * LINE);
    const left = Math.max((width - clientWidth) / 2, Math.min(x0 - LINE / 2, width - length));
    const top = Math.max(0, y0 - CAPTION_HEIGHT);
    pen.strokeStyle = pen.fillStyle = `hsl(${hues.get(label)} 100% 68%)`;
    pen.strokeRect(x0, y0, x1 - x0, y1 - y0);
    pen.fillRect(left, top, length, CAPTION_HEIGHT);
    pen.fillStyle = "black";
    pen.fillText(caption, left + 2 * LINE, top + CAPTION_HEIGHT / 2, length - 4 * LINE);
  }
  const counts = [...Map.groupBy(visible, ({ label }) => label)].map(([label, own]) => `${own.length} ${label}`);
  element("found").textContent = counts.join(", ") || "Nothing found";
}

new ResizeObserver(redraw).observe(canvas);
