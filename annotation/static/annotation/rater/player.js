// @ts-check
/** Show a trial's clips once, and measure how well that went. */
/** @import {Playback, Task} from "./types.js" */
import { pause } from "../gate/dom.js";
import { Refused } from "../gate/network.js";
import { element } from "./dom.js";

const PAUSE_BETWEEN_CLIPS_MS = 500;
const SLOWEST_PLAY = 1.15;
const START_UP_SECONDS = 0.25;

/** The server judges a vote by the same rule. @param {Playback} playback @param {Task} task */
export function faultOf({ frames, dropped, stalls, hidden, drift }, task) {
  if (hidden) return "hidden";
  if (stalls) return "stalled";
  if (!frames || dropped > task.max_dropped * (frames + dropped)) return "dropped_frames";
  return drift > task.max_drift ? "out_of_sync" : "";
}

/**
 * @param {HTMLElement} screen
 * @param {HTMLVideoElement[]} videos
 * @param {Task} task
 * @param {boolean} mayStopEarly Stop once the rater looks away, since it will be shown again.
 */
export async function show(screen, videos, task, mayStopEarly) {
  /** @type {Playback} */
  const playback = { frames: 0, dropped: 0, stalls: 0, hidden: 0, drift: 0, width: 0, height: 0 };
  const showing = new AbortController();
  const { signal } = showing;
  const lookedAway = () => {
    playback.hidden++;
    if (mayStopEarly) showing.abort();
  };
  document.addEventListener("visibilitychange", () => document.hidden && lookedAway(), { signal });
  document.addEventListener("fullscreenchange", () => document.fullscreenElement || lookedAway(), { signal });
  screen.addEventListener("contextmenu", (event) => event.preventDefault(), { signal });

  const figures = videos.map((video, index) => figure(video, task.clip_names[index], task.native_size));
  const together = task.side_by_side ? [videos] : videos.map((video) => [video]);
  try {
    for (const [turn, group] of together.entries()) {
      if (turn) await pause(PAUSE_BETWEEN_CLIPS_MS);
      if (signal.aborted) break;
      screen.replaceChildren(...group.map((video) => figures[videos.indexOf(video)]));
      Object.assign(playback, renderedSize(group[0]));
      if (group.length > 1) watchDrift(group, playback, signal);
      await Promise.all(group.map((video) => play(video, playback, signal)));
      screen.replaceChildren();
    }
  } finally {
    showing.abort();
    screen.replaceChildren();
  }
  return playback;
}

/** @param {HTMLVideoElement} video @param {string} name @param {boolean} nativeSize */
function figure(video, name, nativeSize) {
  if (nativeSize) {
    video.style.maxWidth = `${video.videoWidth / devicePixelRatio}px`;
    video.style.maxHeight = `${video.videoHeight / devicePixelRatio}px`;
  }
  return element("figure", {}, element("figcaption", {}, name), element("div", { className: "frame" }, video));
}

/** The picture's size in device pixels. @param {HTMLVideoElement} video */
function renderedSize(video) {
  const box = video.getBoundingClientRect();
  const zoom = devicePixelRatio * Math.min(box.width / video.videoWidth, box.height / video.videoHeight);
  return { width: Math.round(video.videoWidth * zoom) || 0, height: Math.round(video.videoHeight * zoom) || 0 };
}

/** @param {HTMLVideoElement[]} pair @param {Playback} playback @param {AbortSignal} signal */
function watchDrift([left, right], playback, signal) {
  const measure = () => {
    if (left.ended || right.ended) return;
    playback.drift = Math.max(playback.drift, Math.abs(left.currentTime - right.currentTime));
  };
  left.addEventListener("timeupdate", measure, { signal });
}

/** @param {HTMLVideoElement} video @param {Playback} playback @param {AbortSignal} signal */
async function play(video, playback, signal) {
  /** @param {string} type @param {() => void} react */
  const on = (type, react) => video.addEventListener(type, react, { signal });
  let startedAt = 0;
  let watchdog = 0;
  await new Promise((resolve, reject) => {
    const start = () => video.play().catch((error) => error.name === "AbortError" || reject(new Refused(error.message)));
    const stalled = () => startedAt && !video.ended && ++playback.stalls;
    on("playing", () => (startedAt ||= performance.now()));
    for (const type of ["waiting", "seeking", "ratechange"]) on(type, stalled);
    // A media key can pause a video that has no controls.
    on("pause", () => stalled() && start());
    on("ended", () => resolve(null));
    on("error", () => reject(new Refused("The clip could not be decoded.")));
    signal.addEventListener("abort", resolve);
    watchdog = setTimeout(resolve, 2000 * video.duration + 10_000);
    start();
  }).finally(() => clearTimeout(watchdog));
  if (signal.aborted) return;

  const seconds = (performance.now() - startedAt) / 1000;
  if (!video.ended || seconds > SLOWEST_PLAY * video.duration + START_UP_SECONDS) playback.stalls++;
  const { totalVideoFrames, droppedVideoFrames } = video.getVideoPlaybackQuality();
  // A browser that lacks the codec may "end" a clip without an error and without a picture.
  if (!totalVideoFrames) throw new Refused("The clip showed no picture.");
  playback.frames += Math.max(totalVideoFrames - droppedVideoFrames, 0);
  playback.dropped += droppedVideoFrames;
}
