// @ts-check
/** The trials of a session, for every protocol: load, check the display, play, ask, send. */
/** @import {Feedback, State, Task, Trial} from "./types.js" */
import { displayIsStillHdr, displayReport, showAdvice } from "../gate/gate.js";
import { Refused } from "../gate/network.js";
import { call } from "./api.js";
import * as clips from "./clips.js";
import { element, once } from "./dom.js";
import { faultOf, show } from "./player.js";
import { describe, takeKey, voteForm } from "./scale.js";
import * as stage from "./stage.js";

const LOADING_NOTICE_MS = 400;
/** @type {Record<string, string>} */
const REPLAY_REASONS = {
  hidden: "The clip was interrupted. Keep this page in front, in full screen, while it plays.",
  stalled: "Your device paused while it played the clip. Closing other programs may help.",
  dropped_frames: "Your device skipped some of the clip's frames. Closing other programs may help.",
  out_of_sync: "The two clips did not keep in step. Closing other programs may help.",
};

/** @param {State} state @returns {Promise<State>} The first state that is not a trial. */
export async function rate(state) {
  stage.setOpen(true);
  try {
    while (state.step === "trial") {
      const { trial, task } = state;
      clips.keepOnly([...trial.clips, ...trial.next_clips]);
      stage.setProgress(trial);
      state = await withDetours(trial, async () => {
        const next = await runTrial(trial, task);
        if (next.feedback) await giveFeedback(next.feedback, task, !next.trial?.training);
        return next;
      });
    }
  } finally {
    clips.keepOnly([]);
    stage.setOpen(false);
  }
  return state;
}

/**
 * Do the work, unless the rater reports the clip or leaves.
 * @param {Trial} trial
 * @param {() => Promise<State>} work
 * @returns {Promise<State>}
 */
async function withDetours(trial, work) {
  try {
    return await work();
  } catch (error) {
    if (!(error instanceof stage.Detour)) throw error;
    const state = await call(error.call, { ...error.body, position: trial.position });
    if (state.step !== "trial") return state;
    return withDetours(trial, () => thankForReport(state.trial.position > trial.position).then(() => state));
  }
}

/** @param {Trial} trial @param {Task} task */
async function runTrial(trial, task) {
  let watched;
  try {
    watched = await watch(trial, task);
  } catch (error) {
    if (!(error instanceof Refused)) throw error;
    const state = await call("state");
    if (state.step === "trial" && state.trial.position === trial.position) {
      await stage.notice("This clip did not play", `${error.message} Try again, or report it to move on.`, "Try again", true);
    }
    return state;
  }
  // Decoding the next clips any earlier would compete with the ones being watched.
  for (const url of trial.next_clips) clips.cue(url);
  const askedAt = performance.now();
  const score = await ask(trial, task);
  const playback = { ...watched.playback, decision_seconds: (performance.now() - askedAt) / 1000 };
  return call("votes", { position: trial.position, score, playback, display: watched.display });
}

/** Show the trial until it plays cleanly or its replays are used up. @param {Trial} trial @param {Task} task */
async function watch(trial, task) {
  const replays = [];
  for (;;) {
    const loading = setTimeout(() => stage.showDesk("Loading the clip…", element("progress", { ariaLabel: "Loading" })), LOADING_NOTICE_MS);
    await Promise.all(trial.clips.map(clips.cue)).finally(() => clearTimeout(loading));
    for (const url of trial.next_clips) clips.load(url);
    await fitToWatch(task);

    const videos = await Promise.all(trial.clips.map(clips.take));
    const mayReplay = replays.length < task.max_replays;
    const playback = await show(stage.showScreen(), videos, task, mayReplay).finally(() => videos.forEach(clips.release));
    const fault = faultOf(playback, task);
    if (!fault || !mayReplay) return { playback: { ...playback, replays }, display: displayReport() };
    replays.push(fault);
    await stage.notice("Let us play that again", REPLAY_REASONS[fault], "Play it again", true);
  }
}

/** Wait until the page is in front, in full screen, and in HDR if the study needs it. @param {Task} task */
async function fitToWatch(task) {
  for (;;) {
    if (document.hidden) {
      await once(document, "visibilitychange");
    } else if (task.hdr && !displayIsStillHdr()) {
      const advice = element("div", { className: "advice" });
      await showAdvice(advice, task.gate);
      await stage.notice("HDR is no longer on", advice, "Check again");
    } else if (stage.needsFullscreen()) {
      await stage.notice("Paused", "The clips play in full screen.", "Go on in full screen");
    } else {
      return;
    }
  }
}

/** @param {Trial} trial @param {Task} task */
async function ask(trial, task) {
  const form = voteForm(task.scale, task.prompt, trial.start);
  stage.showDesk(task.prompt, form);
  if (task.scale.continuous) form.querySelector("input")?.focus();
  const asking = new AbortController();
  document.addEventListener("keydown", (event) => takeKey(form, event), { signal: asking.signal });
  await stage.answered(form, true).finally(() => asking.abort());
  return Number(new FormData(form).get("score"));
}

/** @param {Feedback} feedback @param {Task} task @param {boolean} wasLast */
function giveFeedback({ answer, expected, close }, { scale }, wasLast) {
  const lines = [`You answered: ${describe(scale, answer)}.`];
  if (expected !== null) lines.push(`A typical answer is: ${describe(scale, expected)}.`);
  if (close === false) lines.push("Look closely at the whole picture, and use the whole scale.");
  lines.push(wasLast ? "That was the last practice clip. From here on, your answers count." : "Practice answers do not count.");
  const title = close === null ? "That is how it works" : close ? "Well judged" : "Others saw it differently";
  const message = element("div", {}, ...lines.map((line) => element("p", {}, line)));
  return stage.notice(title, message, wasLast ? "Start rating" : "Go on");
}

/** @param {boolean} skipped */
async function thankForReport(skipped) {
  const next = skipped ? "You need not rate that clip." : "No more clips can be skipped, so please rate this one as well as you can.";
  await stage.notice("Thank you for the report", next, "Go on");
}
