// @ts-check
// The steps that need nothing from the person: decoding and bandwidth.
import { actions, button, element, heading, paragraph, pause, pressed, show } from "./dom.js";
import { download, request } from "./network.js";

const PLAY_LIMIT_MS = 15_000;
const DOWNLOAD_LIMIT_MS = 6_000;

/** @param {string} url */
export async function loadVideo(url) {
  const video = element("video", { playsinline: "", disablepictureinpicture: "", "aria-hidden": "true" });
  video.muted = true;
  video.src = URL.createObjectURL(await download(url));
  return video;
}

/**
 * Start a clip. A phone that is saving power plays nothing until a button is pressed.
 * @param {HTMLVideoElement} video
 * @param {HTMLElement} stage
 */
export async function play(video, stage) {
  const error = await Promise.race([video.play().catch((reason) => reason), pause(PLAY_LIMIT_MS)]);
  if (error?.name !== "NotAllowedError") return;
  const start = button("Play the test clip", true);
  const row = stage.appendChild(actions(start));
  start.focus();
  await pressed(start);
  row.remove();
  await play(video, stage);
}

/**
 * @param {EventTarget} target
 * @param {string} name
 */
const event = (target, name) => new Promise((resolve) => target.addEventListener(name, resolve, { once: true }));

/**
 * @param {HTMLElement} stage
 * @param {{clip: string}} step
 * @returns {Promise<{decoded: number, presented: number}>}
 */
export async function decoding(stage, step) {
  const frame = element("div", { class: "gate-clip" });
  show(stage, heading("Playing a test clip"), paragraph("This takes a moment. Keep this tab in front."), frame);
  const video = frame.appendChild(await loadVideo(step.clip));
  frame.scrollIntoView({ block: "nearest" });
  if (document.hidden) await event(document, "visibilitychange");

  let presented = 0;
  let interrupted = false;
  event(document, "visibilitychange").then(() => (interrupted = true));
  const count = () => video.requestVideoFrameCallback?.((_, shown) => {
    presented = shown.presentedFrames;
    count();
  });
  count();
  const over = Promise.race([event(video, "ended"), event(video, "error")]);
  await play(video, stage);
  if (!video.error) await Promise.race([over, pause(PLAY_LIMIT_MS)]);
  const { totalVideoFrames, droppedVideoFrames } = video.getVideoPlaybackQuality();
  URL.revokeObjectURL(video.src);
  // A hidden tab presents nothing, which is no fault of the decoder.
  if (interrupted) return decoding(stage, step);
  return { decoded: totalVideoFrames, presented: Math.max(presented, totalVideoFrames - droppedVideoFrames) };
}

/**
 * @param {HTMLElement} stage
 * @param {{file: string, bytes: number}} step
 */
export async function bandwidth(stage, step) {
  const bar = element("progress", { max: step.bytes, value: 0, "aria-label": "Download" });
  show(stage, heading("Measuring your connection"), paragraph("This takes a few seconds at most."), bar);
  const started = performance.now();
  const reader = /** @type {ReadableStream<Uint8Array>} */ ((await request(step.file)).body).getReader();
  const limit = setTimeout(() => reader.cancel(), DOWNLOAD_LIMIT_MS);
  let bytes = 0;
  for (let part = await reader.read(); !part.done; part = await reader.read()) {
    bytes += part.value.length;
    bar.value = bytes;
  }
  clearTimeout(limit);
  return { bytes, seconds: (performance.now() - started) / 1000 };
}
