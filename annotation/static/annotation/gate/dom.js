// @ts-check

/**
 * Make an element. Strings among the children stay text.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, string | number>} attributes
 * @param {...(Node | string)} children
 */
export function element(tag, attributes = {}, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, String(value));
  node.append(...children);
  return node;
}

/** @param {string} label */
export function button(label, primary = false) {
  return element("button", { type: "button", class: `gate-button${primary ? " gate-primary" : ""}` }, label);
}

/** @param {...Node} buttons */
export const actions = (...buttons) => element("div", { class: "gate-actions" }, ...buttons);

/** @param {string} text */
export const paragraph = (text) => element("p", {}, text);

/** @param {string} text */
export const heading = (text) => element("h2", { tabindex: -1 }, text);

/** @param {string[]} lines */
export const numbered = (lines) => element("ol", { class: "gate-advice" }, ...lines.map((line) => element("li", {}, line)));

/**
 * Replace what is on stage, and move a keyboard or a screen reader to its heading.
 * @param {HTMLElement} stage
 * @param {...Node} nodes
 */
export function show(stage, ...nodes) {
  stage.replaceChildren(...nodes);
  stage.querySelector("h2")?.focus({ preventScroll: true });
}

/**
 * @param {...HTMLElement} buttons
 * @returns {Promise<HTMLElement>} The first to be pressed.
 */
export function pressed(...buttons) {
  return new Promise((resolve) => {
    for (const one of buttons) one.addEventListener("click", () => resolve(one), { once: true });
  });
}

/** @param {number} milliseconds */
export const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));
