// @ts-check
/** @param {string} id */
export const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/**
 * Strings become text nodes, so a researcher's words can never be markup.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {object} properties
 * @param {...(Node | string)} children
 */
export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/**
 * @param {EventTarget} target
 * @param {string} type
 * @returns {Promise<any>}
 */
export const once = (target, type) =>
  new Promise((resolve) => target.addEventListener(type, resolve, { once: true }));

/** @param {string} label @param {object} properties */
export const button = (label, properties = {}) =>
  element("button", { className: "button primary", ...properties }, label);

/** @param {...Node} buttons */
export const actions = (...buttons) => element("div", { className: "actions" }, ...buttons);

/**
 * Replace a container's content, and move the focus there so that a screen reader follows.
 * @param {HTMLElement} container
 * @param {string} title
 * @param {...Node} content
 */
export function fill(container, title, ...content) {
  const heading = element("h1", { tabIndex: -1 }, title);
  container.replaceChildren(heading, ...content);
  heading.focus();
}

/**
 * Resolves with the button that sent the form, and locks the form against a second press.
 * @param {HTMLFormElement} form
 * @returns {Promise<?HTMLButtonElement>}
 */
export function submitted(form) {
  return new Promise((resolve) => {
    form.addEventListener("submit", (event) => {
      event.preventDefault();
      form.inert = true;
      resolve(/** @type {?HTMLButtonElement} */ (event.submitter));
    });
  });
}
