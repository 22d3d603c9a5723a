// @ts-check
// The device checks. This page only shows and measures: the server picks each step and judges it.
import { acuity, colourVision, headroom } from "./choices.js";
import { displayReport } from "./display.js";
import { viewingDistance } from "./distance.js";
import { actions, button, element, heading, numbered, paragraph, pause, pressed, show } from "./dom.js";
import { exchange, Refused } from "./network.js";
import { bandwidth, decoding } from "./probes.js";

export { displayIsStillHdr, displayReport } from "./display.js";

/**
 * @typedef {{code: string, title: string, steps: string[]}} Problem
 * @typedef {{state: string, turn: number, url: string, step: any, steps: {title: string, status: string}[],
 *   problems: Problem[], can_retry: boolean, attempts_left: number | null, hdr_advice: Problem | null}} Reply
 */

/** @type {Record<string, (stage: HTMLElement, step: any) => object | Promise<object>>} */
const STEPS = {
  display: displayReport,
  decoding,
  bandwidth,
  headroom,
  viewing_distance: viewingDistance,
  acuity,
  colour_vision: colourVision,
};
const RECONNECT_MS = 1500;
const OFFLINE_ADVICE = { code: "no_hdr", title: "HDR is off", steps: ["Open your display settings, and turn on HDR."] };

const styled = loadStylesheet();

/** Nothing is drawn without it: an unstyled mask would show which window is clear. */
async function loadStylesheet() {
  const link = element("link", { rel: "stylesheet", href: new URL("gate.css", import.meta.url).href });
  const outcome = new Promise((resolve) => (link.onload = link.onerror = resolve));
  document.head.append(link);
  if ((await outcome).type === "load") return;
  link.remove();
  await pause(RECONNECT_MS);
  await loadStylesheet();
}

/**
 * Take a person through a check, until they pass or are turned away for good.
 * @param {HTMLElement} container
 * @param {string} url
 * @param {{inStudy?: boolean}} options Outside a study there is nothing to leave, and no attempt is counted.
 * @returns {Promise<{passed: boolean}>}
 */
export async function runGate(container, url, { inStudy = true } = {}) {
  await styled;
  const checklist = element("ol", { class: "gate-checklist", "aria-label": "Checks" });
  const offline = element("p", { class: "gate-offline", role: "alert" });
  const stage = element("div", { class: "gate-stage" });
  const root = element("div", { class: "gate", "data-state": "open" }, checklist, offline, stage);
  container.replaceChildren(root);

  /** @type {object | undefined} */
  let message;
  let refusals = 0;
  for (;;) {
    try {
      /** @type {Reply} */
      const reply = await exchange(url, message);
      [url, message, offline.textContent] = [reply.url, undefined, ""];
      Object.assign(root.dataset, { url, state: reply.state });
      checklist.replaceChildren(...reply.steps.map(checklistItem));
      if (reply.state === "passed") {
        show(stage, heading("All checks passed"), paragraph("This screen and browser are ready."));
        return { passed: true };
      }
      if (reply.state === "open") {
        const answer = await STEPS[reply.step.name](stage, reply.step);
        message = { turn: reply.turn, answer, display: displayReport() };
      } else {
        show(stage, ...reply.problems.flatMap(advice));
        if (!reply.can_retry) return { passed: false };
        message = { turn: reply.turn, action: await nextAction(stage, reply, inStudy) };
      }
      refusals = 0;
    } catch (error) {
      if (error instanceof Refused) {
        // Another tab may have moved the check on, so ask where it stands before giving up.
        message = undefined;
        if (++refusals > 1) await askToReload(stage);
      } else {
        console.warn(error);
        // An unsent answer is kept and sent again. The server takes each turn once.
        offline.textContent = "The connection was lost. Trying again…";
        await pause(RECONNECT_MS);
      }
    }
  }
}

/**
 * Show how to turn HDR back on, to someone who passed the check at this URL.
 * @param {HTMLElement} container
 * @param {string} url
 */
export async function showAdvice(container, url) {
  const [reply] = await Promise.all([exchange(url).catch(() => null), styled]);
  show(container, element("div", { class: "gate" }, ...advice(reply?.hdr_advice ?? OFFLINE_ADVICE)));
}

/** @param {Problem} problem */
const advice = (problem) => [heading(problem.title), numbered(problem.steps)];

/** @param {{title: string, status: string}} step */
function checklistItem({ title, status }) {
  return element("li", { "data-status": status }, title, element("span", { class: "gate-unseen" }, `: ${status}`));
}

/**
 * @param {HTMLElement} stage
 * @param {Reply} reply
 * @param {boolean} inStudy
 */
async function nextAction(stage, { attempts_left: left }, inStudy) {
  const [retry, leave] = [button("Try again", true), button("I cannot fix this")];
  const row = stage.appendChild(inStudy ? actions(retry, leave) : actions(retry));
  if (inStudy && left) row.append(element("span", {}, `${left} ${left === 1 ? "attempt" : "attempts"} left`));
  const choice = await pressed(retry, leave);
  // The same advice may come straight back; without this the button would seem to do nothing.
  if (choice === retry) {
    show(stage, heading("Checking again…"));
    await pause(400);
  }
  return choice === retry ? "retry" : "give_up";
}

/** @param {HTMLElement} stage */
async function askToReload(stage) {
  const reload = button("Reload", true);
  show(stage, heading("The check could not go on"), paragraph("Reload this page to carry on."), actions(reload));
  await pressed(reload);
  location.reload();
  await new Promise(() => {});
}
