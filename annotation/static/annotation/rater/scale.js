// @ts-check
/** The form on which a vote is given. */
/** @import {Scale} from "./types.js" */
import { actions, button, element } from "./dom.js";

/** An answer in words: its label, or its number and the nearest label. @param {Scale} scale @param {number} value */
export function describe(scale, value) {
  const distances = scale.values.map((at) => Math.abs(at - value));
  const label = scale.labels[distances.indexOf(Math.min(...distances))];
  return scale.continuous ? `${Math.round(value)} (${label})` : label;
}

/** @param {Scale} scale @param {string} prompt @param {number} start @param {() => void} answered */
function slider(scale, prompt, start, answered) {
  const input = element("input", { type: "range", name: "score", min: scale.low, max: scale.high, ariaLabel: prompt });
  input.valueAsNumber = start;
  const speak = () => (input.ariaValueText = describe(scale, input.valueAsNumber));
  speak();
  input.addEventListener("input", speak);
  // The random start is no answer until the rater has taken hold of the slider.
  for (const type of ["input", "pointerdown"]) input.addEventListener(type, answered);
  const marks = element("div", { className: "marks", ariaHidden: "true" }, ...scale.labels.map((label) => element("span", {}, label)));
  return element("div", { className: "slider" }, input, marks);
}

/** @param {Scale} scale @param {string} prompt @param {() => void} answered */
function choices(scale, prompt, answered) {
  const labels = scale.values.map((value, index) =>
    element(
      "label",
      { className: "choice" },
      element("input", { type: "radio", name: "score", value, onchange: answered }),
      element("small", { ariaHidden: "true" }, `${index + 1}`),
      scale.labels[index],
    ),
  );
  return element("fieldset", { className: "choices", ariaLabel: prompt }, ...labels);
}

/** @param {Scale} scale @param {string} prompt @param {?number} start */
export function voteForm(scale, prompt, start) {
  const next = button("Next", { disabled: true });
  const answered = () => (next.disabled = false);
  const keys = scale.continuous
    ? "Drag the slider, or use the arrow keys (Page Up and Page Down go further)."
    : `Click an answer, or press 1 to ${scale.values.length}.`;
  return element(
    "form",
    {},
    scale.continuous ? slider(scale, prompt, start ?? scale.low, answered) : choices(scale, prompt, answered),
    actions(next),
    element("p", { className: "hint keys" }, `${keys} Enter goes on.`),
  );
}

/** Number keys choose and Enter sends, wherever the focus is. @param {HTMLFormElement} form @param {KeyboardEvent} event */
export function takeKey(form, event) {
  if (event.ctrlKey || event.metaKey || event.altKey || document.querySelector("dialog[open]")) return;
  const choice = /** @type {HTMLInputElement | undefined} */ (form.querySelectorAll("[type=radio]")[Number(event.key) - 1]);
  choice?.click();
  choice?.focus();
  if (event.key === "Enter" && !(event.target instanceof HTMLButtonElement)) {
    event.preventDefault();
    form.querySelector("button")?.click();
  }
}
