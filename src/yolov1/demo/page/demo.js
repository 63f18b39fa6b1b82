const LONGEST_FRAME_SIDE = 640; // more than any network here takes in
const GOLDEN_ANGLE = 137.5;

const element = (id) => document.getElementById(id);
const canvas = element("frame");
const pen = canvas.getContext("2d", { alpha: false });
const grabber = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });
const video = Object.assign(document.createElement("video"), { muted: true, loop: true, playsInline: true });
const hues = new Map();

let shown = null; // the picture on show and the answer for it, so that the slider can redraw them
let session = 0; // rises with each new source, which ends the loop of the one before

async function detect(body, query = "") {
  const response = await fetch(`detect${query}`, { method: "POST", body });
  if (!response.ok) throw new Error(response.status === 413 ? "That picture is over 32 MB." : await response.text());
  return response.json();
}

function draw() {
  const { picture, answer } = shown;
  if (canvas.width !== answer.width || canvas.height !== answer.height) {
    [canvas.width, canvas.height] = [answer.width, answer.height];
  }
  if (picture instanceof ImageData) pen.putImageData(picture, 0, 0);
  else pen.drawImage(picture, 0, 0, answer.width, answer.height);

  const line = Math.max(2, Math.max(answer.width, answer.height) / 300);
  const visible = answer.detections.filter(({ score }) => score > element("threshold").value);
  Object.assign(pen, { lineWidth: line, font: `${6 * line}px system-ui, sans-serif`, textBaseline: "middle" });
  for (const { label, score, box: [x0, y0, x1, y1] } of visible.toReversed()) {
    if (!hues.has(label)) hues.set(label, (hues.size + 1) * GOLDEN_ANGLE);
    const caption = `${label} ${score.toFixed(2)}`;
    const top = Math.max(0, y0 - 8 * line);
    pen.strokeStyle = pen.fillStyle = `hsl(${hues.get(label)} 100% 68%)`;
    pen.strokeRect(x0, y0, x1 - x0, y1 - y0);
    pen.fillRect(x0 - line / 2, top, pen.measureText(caption).width + 2 * line, 8 * line);
    pen.fillStyle = "black";
    pen.fillText(caption, x0 + line / 2, top + 4 * line);
  }
  const counts = [...Map.groupBy(visible, ({ label }) => label)].map(([label, own]) => `${own.length} ${label}`);
  element("found").textContent = counts.join(", ") || "Nothing found";
}

function show(picture, answer, started) {
  shown = { picture, answer };
  draw();
  element("message").textContent = "";
  element("latency").value = Math.round(performance.now() - started);
}

// One frame is under way at a time, and the next is always the newest, so the boxes never fall behind.
async function follow(own) {
  await video.play();
  let announce;
  let fresh;
  const expectFrame = () => (fresh = new Promise((resolve) => (announce = resolve)));
  const watch = () => own === session && (announce(), video.requestVideoFrameCallback(watch));
  expectFrame();
  video.requestVideoFrameCallback(watch);

  const times = [];
  while (own === session) {
    await fresh;
    expectFrame();
    const started = performance.now();
    const scale = Math.min(1, LONGEST_FRAME_SIDE / Math.max(video.videoWidth, video.videoHeight));
    const [width, height] = [video.videoWidth, video.videoHeight].map((side) => Math.round(side * scale));
    if (grabber.canvas.width !== width || grabber.canvas.height !== height) Object.assign(grabber.canvas, { width, height });
    grabber.drawImage(video, 0, 0, width, height);
    const frame = grabber.getImageData(0, 0, width, height);
    const answer = await detect(new Blob([frame.data]), `?width=${width}`);
    if (own !== session) return;
    show(frame, answer, started);
    if (times.push(started) > 60) times.shift();
    if (times.length > 1) element("fps").value = ((1000 * (times.length - 1)) / (started - times[0])).toFixed(1);
  }
}

async function start(open) {
  video.srcObject?.getTracks().forEach((track) => track.stop());
  URL.revokeObjectURL(video.src);
  video.pause();
  video.srcObject = null;
  element("fps").value = "-";
  const own = ++session;
  try {
    await open(own);
  } catch (error) {
    if (own === session) element("message").textContent = error.message;
  }
}

function openFile(file) {
  if (!file) return;
  start(async (own) => {
    if (file.type.startsWith("video/")) {
      video.src = URL.createObjectURL(file);
      return follow(own);
    }
    const started = performance.now();
    const answer = await detect(file);
    const picture = await createImageBitmap(file);
    if (own === session) show(picture, answer, started);
  });
}

element("camera").onclick = () =>
  start(async (own) => {
    video.srcObject = await navigator.mediaDevices.getUserMedia({ video: { frameRate: { ideal: 60 } } });
    return follow(own);
  });
element("open").onclick = () => element("file").click();
element("file").onchange = ({ target }) => {
  openFile(target.files[0]);
  target.value = "";
};
document.ondragover = (event) => event.preventDefault();
document.ondrop = (event) => {
  event.preventDefault();
  openFile(event.dataTransfer.files[0]);
};
element("threshold").oninput = ({ target }) => {
  element("threshold-value").value = Number(target.value).toFixed(2);
  if (shown) draw();
};
