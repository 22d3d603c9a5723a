// @ts-check
/** The full-screen stage: a screen for the clips, and a desk for everything between them. */
/** @import {Trial} from "./types.js" */
import { actions, button, byId, element, fill, once, submitted } from "./dom.js";

/** @param {boolean} open */
export function setOpen(open) {
  byId("stage").hidden = !open;
  byId("page").hidden = open;
  if (!open && document.fullscreenElement) document.exitFullscreen().catch(() => {});
}

// An iPhone has no full screen for a page. There, and where it is refused, the stage fills the window.
let fullscreenWorks = Boolean(document.fullscreenEnabled);

export const needsFullscreen = () => fullscreenWorks && !document.fullscreenElement;

/** Call this straight after a click or a key press, or the browser refuses. */
export async function enterFullscreen() {
  if (!needsFullscreen()) return;
  await document.documentElement.requestFullscreen({ navigationUI: "hide" }).catch(() => (fullscreenWorks = false));
}

/** @param {Trial} trial */
export function setProgress({ position, count, training }) {
  byId("count").textContent = `${training ? "Practice · " : ""}${position + 1} of ${count}`;
  Object.assign(byId("progress"), { max: count, value: position });
}

export function showScreen() {
  byId("desk").hidden = true;
  byId("screen").hidden = false;
  byId("panel").replaceChildren();
  return byId("screen");
}

/** @param {string} title @param {...Node} content */
export function showDesk(title, ...content) {
  byId("screen").hidden = true;
  byId("desk").hidden = false;
  byId("report").hidden = byId("leave").hidden = true;
  fill(byId("panel"), title, ...content);
}

/** A way out of a trial: the API call that the rater chose instead of going on. */
export class Detour {
  /** @param {"reports" | "leave"} call @param {object} body */
  constructor(call, body) {
    this.call = call;
    this.body = body;
  }
}

/**
 * Wait for the form on the desk to be sent. Throws a `Detour` if the rater reports or leaves.
 * @param {HTMLFormElement} form
 * @param {boolean} mayReport
 */
export function answered(form, mayReport) {
  return new Promise((resolve, reject) => {
    submitted(form).then(resolve);
    offer("leave", true, () => reject(new Detour("leave", {})));
    offer("report", mayReport, (body) => reject(new Detour("reports", body)));
  }).finally(() => (byId("report").onclick = byId("leave").onclick = null));
}

/** @param {string} name @param {boolean} shown @param {(body: object) => void} confirmed */
function offer(name, shown, confirmed) {
  const dialog = /** @type {HTMLDialogElement} */ (byId(`${name}-dialog`));
  const form = /** @type {HTMLFormElement} */ (dialog.querySelector("form"));
  byId(name).hidden = !shown;
  byId(name).onclick = async () => {
    form.reset();
    dialog.returnValue = "";
    dialog.showModal();
    await once(dialog, "close");
    if (dialog.returnValue) confirmed(Object.fromEntries(new FormData(form)));
  };
}

/**
 * Say something, and wait for its button.
 * @param {string} title
 * @param {Node | string} message
 * @param {string} label
 * @param {boolean} mayReport
 */
export async function notice(title, message, label, mayReport = false) {
  const go = button(label);
  const form = element("form", {}, typeof message === "string" ? element("p", {}, message) : message, actions(go));
  showDesk(title, form);
  go.focus({ preventScroll: true });
  await answered(form, mayReport);
  await enterFullscreen();
}
