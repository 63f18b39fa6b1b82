// What went wrong with a camera or a video, and the remedy.

export const UNPLUGGED = "The camera was unplugged or turned off. Connect it, and click Use the camera.";
export const NO_CODEC =
  "This browser can't play that video: it is damaged, or in a codec that the browser lacks, such as an iPhone's HEVC. " +
  "Convert it to H.264, or run yolov1 predict on it.";

const REFUSED = "The camera was refused. Allow it in the address bar and in your system's privacy settings, and try again.";
const ABSENT = "No camera was found. Connect one, or open a picture or video.";
const BUSY = "The camera didn't start. Close any other program that uses it, and try again.";

export function cameraProblem({ name }) {
  return { NotAllowedError: REFUSED, SecurityError: REFUSED, NotSupportedError: REFUSED, NotReadableError: BUSY, AbortError: BUSY }[name] ?? ABSENT;
}
