import { clear, redraw, show } from "./drawing.js";
import { NO_CODEC, UNPLUGGED, cameraProblem } from "./problems.js";

const LONGEST_FRAME_SIDE = 640; // more than any network here takes in
const RETRY_MS = 1000;
const NO_SERVER = "The server doesn't answer. Start yolov1 demo again, and this page will go on by itself.";
const WELCOME = "Use the camera, or drop a picture or video here. Nothing leaves this machine.";

const element = (id) => document.getElementById(id);
const grabber = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });
const say = (text) => (element("message").textContent = text);

// The source in use. Aborting it releases all that it holds, the camera included.
let source = new AbortController();
let resume = null; // while paused, what goes on
let pause = null; // while a video or the camera runs, what pauses it

// The server's answer, or null if it can't be reached.
async function detect(body, query, signal) {
  let response;
  let text;
  try {
    response = await fetch(`detect${query}`, { method: "POST", body, signal });
    text = await response.text();
  } catch {
    signal.throwIfAborted();
    return null;
  }
  signal.throwIfAborted();
  if (!response.ok) throw new Error(text);
  return JSON.parse(text);
}

function setSpeed(fps, latency) {
  element("fps").value = fps?.toFixed(1) ?? "-";
  element("latency").value = latency?.toFixed(0) ?? "-";
}

function setControls(canPause, canResume) {
  [pause, resume] = [canPause, canResume];
  Object.assign(element("pause"), { disabled: !(pause || resume), textContent: resume ? "Resume" : "Pause" });
}

function stop(message) {
  source.abort();
  source = new AbortController();
  clear();
  setSpeed();
  setControls(null, null);
  say(message);
}

function start(open, message = "") {
  stop(message);
  const { signal } = source;
  open(signal).catch((error) => signal.aborted || stop(error.message));
}

// Runs `release` when the source is left, or at once if it already has been.
function whenLeft(signal, release) {
  if (signal.aborted) release();
  signal.throwIfAborted();
  signal.addEventListener("abort", release);
}

// One frame is under way at a time, and the next is always the newest, so the boxes never fall behind.
async function follow(video, signal) {
  let announce;
  let fresh;
  const expectFrame = () => (fresh = new Promise((resolve) => (announce = resolve)));
  const watch = () => signal.aborted || (announce(), video.requestVideoFrameCallback(watch));
  expectFrame();
  video.requestVideoFrameCallback(watch);

  let times = [];
  let retryAt = 0;
  for (;;) {
    await fresh;
    expectFrame();
    signal.throwIfAborted();
    const started = performance.now();
    const scale = Math.min(1, LONGEST_FRAME_SIDE / Math.max(video.videoWidth, video.videoHeight));
    const [width, height] = [video.videoWidth, video.videoHeight].map((side) => Math.max(1, Math.round(side * scale)));
    if (grabber.canvas.width !== width || grabber.canvas.height !== height) Object.assign(grabber.canvas, { width, height });
    grabber.drawImage(video, 0, 0, width, height);
    const { data } = grabber.getImageData(0, 0, width, height);
    const answer = started < retryAt ? null : await detect(new Blob([data]), `?width=${width}`, signal);
    // Without the server the frames go on, so that a camera that is on is always on show.
    show(grabber.canvas, answer ?? { width, height, detections: null });
    say(answer ? "" : NO_SERVER);
    if (!answer && started >= retryAt) retryAt = started + RETRY_MS;
    times = answer && !video.paused && started - times.at(-1) < 5000 ? [...times.slice(-59), started] : [started];
    if (times.length > 1) setSpeed((1000 * (times.length - 1)) / (started - times[0]), performance.now() - started);
    else setSpeed();
  }
}

function newVideo(signal) {
  const video = Object.assign(document.createElement("video"), { muted: true, loop: true, playsInline: true });
  whenLeft(signal, () => video.pause());
  return video;
}

function openCamera() {
  start(async (signal) => {
    const ask = async () => navigator.mediaDevices.getUserMedia({ video: { frameRate: { ideal: 60 } } });
    const stream = await ask().catch((error) => Promise.reject(new Error(cameraProblem(error))));
    whenLeft(signal, () => stream.getTracks().forEach((track) => track.stop()));
    stream.getVideoTracks()[0].addEventListener("ended", () => signal.aborted || stop(UNPLUGGED));
    // Pausing turns the camera off, and leaves its last frame.
    setControls(() => {
      source.abort();
      setControls(null, openCamera);
    }, null);
    if (document.hidden) return pause();
    const video = Object.assign(newVideo(signal), { srcObject: stream });
    await video.play();
    return follow(video, signal);
  }, "Waiting for the camera. The browser may ask for your permission.");
}

async function playVideo(file, signal) {
  const video = Object.assign(newVideo(signal), { src: URL.createObjectURL(file) });
  whenLeft(signal, () => URL.revokeObjectURL(video.src));
  video.onerror = () => signal.aborted || stop(NO_CODEC);
  await video.play().catch(() => Promise.reject(new Error(NO_CODEC)));
  if (!video.videoWidth) throw new Error(NO_CODEC); // only its sound plays
  const playing = () => setControls(() => (video.pause(), setControls(null, () => (video.play(), playing()))), null);
  signal.throwIfAborted();
  playing();
  return follow(video, signal);
}

// The server sends back the picture that it saw: browsers don't read HEIC, and differ on how to turn other formats.
async function showPicture(file, signal) {
  if (file.size > 32 * 2 ** 20) throw new Error("That picture is over 32 MB. Scale it down.");
  const content = await file.arrayBuffer();
  for (;;) {
    const started = performance.now();
    const answer = await detect(content, "", signal);
    if (answer) {
      const picture = Object.assign(new Image(), { src: answer.picture });
      await picture.decode();
      signal.throwIfAborted();
      show(picture, answer);
      setSpeed(undefined, performance.now() - started);
      return say("");
    }
    say(NO_SERVER);
    await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
  }
}

function openFile(file) {
  if (!file) return;
  const isVideo = file.type.startsWith("video/") || /\.(mov|mkv|m4v|avi|mts)$/i.test(file.name);
  start((signal) => (isVideo ? playVideo : showPicture)(file, signal));
}

function applyThreshold() {
  element("threshold-value").value = Number(element("threshold").value).toFixed(2);
  redraw();
}

element("camera").onclick = openCamera;
element("open").onclick = () => element("file").click();
element("stop").onclick = () => stop(WELCOME);
element("pause").onclick = () => (setSpeed(), (resume ?? pause)());
element("file").onchange = ({ target }) => {
  openFile(target.files[0]);
  target.value = "";
};
element("threshold").oninput = applyThreshold;
document.ondragover = (event) => event.preventDefault();
document.ondrop = (event) => {
  event.preventDefault();
  openFile(event.dataTransfer.files[0]);
};
document.onvisibilitychange = () => document.hidden && pause && element("pause").click();
window.onpagehide = () => stop(WELCOME);
window.onpageshow = applyThreshold;
stop(WELCOME);
