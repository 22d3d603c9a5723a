// @ts-check
/** One screen for each step. Each resolves with the session's next state. */
/** @import {Ending, Question, State} from "./types.js" */
import { displayReport, runGate } from "../gate/gate.js";
import { call } from "./api.js";
import { cue } from "./clips.js";
import { actions, button, byId, element, fill, submitted } from "./dom.js";
import { rate } from "./rating.js";
import { enterFullscreen } from "./stage.js";

/** @param {string} title @param {...Node} content */
export function card(title, ...content) {
  fill(byId("card"), title, ...content);
  scrollTo(0, 0);
}

/** @param {string} text */
const prose = (text) =>
  element("div", { className: "prose" }, ...text.split(/\n\s*\n/).map((paragraph) => element("p", {}, paragraph.trim())));

/** @param {Question} question @param {number} index @param {boolean} required */
function field({ question, options }, index, required) {
  const name = `${index}`;
  if (!options.length) return element("label", { className: "field" }, question, element("textarea", { name, rows: 3, maxLength: 2000 }));
  const choices = options.map((option, value) =>
    element("label", { className: "option" }, element("input", { type: "radio", name, value, required }), option),
  );
  return element("fieldset", {}, element("legend", {}, question), ...choices);
}

/** @param {State} state */
async function consent(state) {
  const agree = button("I agree");
  const form = element("form", {}, actions(agree, button("I do not agree", { className: "button" })));
  card("Before you begin", prose(state.text), form);
  const agreed = (await submitted(form)) === agree;
  return call("consent", { agreed, device: JSON.stringify(displayReport()) });
}

/** @param {State} state */
async function instructions({ text, quiz, attempt, attempts }) {
  const form = element("form", {}, ...quiz.map((question, index) => field(question, index, true)), actions(button("Continue")));
  if (quiz.length) form.prepend(element("h2", {}, "A quick check that this is clear"));
  const left = attempts - attempt;
  const warning = `Not every answer was right. Read the instructions again: you have ${left} more ${left === 1 ? "try" : "tries"}.`;
  card("Instructions", ...(attempt ? [element("p", { className: "note bad", role: "alert" }, warning)] : []), prose(text), form);
  await submitted(form);
  return call("quiz", { attempt, answers: [...new FormData(form).values()].map(Number) });
}

/** @param {State} state */
async function gate(state) {
  const checks = element("div");
  card("Checking your device", checks);
  await runGate(checks, state.gate);
  return call("state");
}

/** @param {State} state */
async function trial(state) {
  const { position, count, training, clips } = state.trial;
  for (const url of clips) cue(url);
  const what = clips.length > 1 ? "pair of clips" : "clip";
  const go = button(position ? "Continue" : "Start");
  const form = element("form", {}, actions(go));
  const lines = [
    position ? `Your answers so far are saved: ${position} of ${count} are done.` : `There are ${count} to rate${training ? ", starting with some practice" : ""}.`,
    `Each ${what} plays once, in full screen. When it ends, you are asked:`,
  ];
  card(position ? "Welcome back" : "Ready to rate", prose(lines.join("\n\n")), element("p", { className: "note" }, state.task.prompt), form);
  go.focus({ preventScroll: true });
  await submitted(form);
  await enterFullscreen();
  return rate(state);
}

/** @param {State} state */
async function questionnaire({ questions }) {
  const form = element("form", {}, ...questions.map((question, index) => field(question, index, false)), actions(button("Finish")));
  card("A few last questions", element("p", { className: "muted" }, "Your ratings are saved. You may leave any question out."), form);
  await submitted(form);
  const answers = [...new FormData(form)].map(([index, value]) => {
    const { question, options } = questions[Number(index)];
    return [question, options.length ? options[Number(value)] : value];
  });
  return call("questionnaire", { answers: Object.fromEntries(answers) });
}

export const SCREENS = { consent, instructions, gate, trial, questionnaire };

/** @param {Ending} ending */
function wayBack({ url, fields, button: label }) {
  if (!fields) return element("a", { className: "button primary", href: url }, label);
  const inputs = Object.entries(fields).map(([name, value]) => element("input", { type: "hidden", name, value }));
  return element("form", { method: "post", action: url }, ...inputs, button(label));
}

/** @param {string} code */
function copyButton(code) {
  const copy = button("Copy the code", { className: "button", ariaLive: "polite" });
  copy.onclick = async () => {
    try {
      await navigator.clipboard.writeText(code);
      copy.textContent = "Copied";
    } catch {
      getSelection()?.selectAllChildren(byId("code"));
      copy.textContent = "Selected: now copy it";
    }
  };
  return copy;
}

/** @param {State} state */
export function end({ ending, gate: failedCheck }) {
  const content = [element("p", {}, ending.message)];
  /** @type {HTMLElement[]} */
  const buttons = ending.url ? [wayBack(ending)] : [];
  if (ending.note) content.push(prose(ending.note));
  if (ending.code) {
    content.push(
      element("h2", {}, "Your completion code"),
      element("p", { id: "code", className: "code" }, ending.code),
      element("p", { className: "muted" }, "You can come back to this address to see it again."),
    );
    buttons.push(copyButton(ending.code));
  }
  if (buttons.length) content.push(actions(...buttons));
  const advice = element("div");
  card(ending.title, ...content, advice);
  if (failedCheck) runGate(advice, failedCheck);
}
