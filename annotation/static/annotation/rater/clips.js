// @ts-check
/** Clips are downloaded whole before they play, so the network can never make one stutter. */
import { pause } from "../gate/dom.js";
import { Refused } from "../gate/network.js";
import { persistently } from "./api.js";
import { element, once } from "./dom.js";

const SERVER_ERRORS_ALLOWED = 3;
const SILENCE_MS = 60_000;

/** @type {Map<string, Promise<string>>} A clip's address, and that of its copy in memory. */
const copies = new Map();
/** @type {Map<string, Promise<HTMLVideoElement>>} */
const cued = new Map();

/** @param {string} url */
function download(url) {
  let serverErrors = 0;
  return persistently(async () => {
    const giveUp = new AbortController();
    let silence = setTimeout(() => giveUp.abort(), SILENCE_MS);
    const response = await fetch(url, { signal: giveUp.signal });
    if (!response.ok || !response.body) {
      const passing = response.status === 429 || (response.status >= 500 && serverErrors++ < SERVER_ERRORS_ALLOWED);
      throw passing ? new Error(response.statusText) : new Refused("The clip could not be loaded.");
    }
    const parts = [];
    const reader = response.body.getReader();
    for (let part = await reader.read(); !part.done; part = await reader.read()) {
      parts.push(part.value);
      clearTimeout(silence);
      silence = setTimeout(() => giveUp.abort(), SILENCE_MS);
    }
    clearTimeout(silence);
    return URL.createObjectURL(new Blob(parts, { type: "video/mp4" }));
  });
}

/**
 * @template Value
 * @param {Map<string, Promise<Value>>} known
 * @param {string} url
 * @param {(url: string) => Promise<Value>} make
 */
function remembered(known, url, make) {
  const made = known.get(url) ?? make(url);
  known.set(url, made);
  made.catch(() => known.delete(url));
  return made;
}

/** @param {string} url */
export const load = (url) => remembered(copies, url, download);

/** @param {string} url */
async function openVideo(url) {
  const video = element("video", {
    muted: true,
    playsInline: true,
    preload: "auto",
    tabIndex: -1,
    disablePictureInPicture: true,
    disableRemotePlayback: true,
    src: await load(url),
  });
  // iOS decodes nothing before play() is called, so there "canplay" never comes.
  await Promise.race([once(video, "canplay"), once(video, "error"), once(video, "loadedmetadata").then(() => pause(2000))]);
  if (video.error) throw new Refused("The clip could not be decoded.");
  return video;
}

/** Decode a clip's first frames, so that it starts at once. @param {string} url */
export const cue = (url) => remembered(cued, url, openVideo);

/** A player for one showing: a used one would carry over its frame counts. @param {string} url */
export function take(url) {
  const video = cue(url);
  cued.delete(url);
  return video;
}

/** Free a player's decoder, of which a phone has few. @param {HTMLVideoElement} video */
export function release(video) {
  video.removeAttribute("src");
  video.load();
}

/** @param {string[]} urls */
export function keepOnly(urls) {
  for (const [url, copy] of copies) {
    if (urls.includes(url)) continue;
    cued.get(url)?.then(release, () => {});
    copy.then(URL.revokeObjectURL, () => {});
    cued.delete(url);
    copies.delete(url);
  }
}
