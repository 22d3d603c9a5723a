// @ts-check
// Viewing distance, from where a dot falls into the left eye's blind spot.
import { actions, button, element, heading, numbered, pressed, show } from "./dom.js";

/**
 * @param {HTMLElement} stage
 * @param {{round: number, rounds: number, start: number}} step
 * @returns {Promise<{offset: number | null}>}
 */
export async function viewingDistance(stage, step, explain = step.round === 1) {
  if (explain) {
    const begin = button("Begin", true);
    const steps = numbered([
      "Sit as you will while you rate. Make this window as wide as the screen, or turn your phone sideways.",
      "Cover your right eye, and look only at the cross.",
      "Move the dot slowly to the left, with the slider or the ← key. Stop as soon as it vanishes.",
    ]);
    show(stage, heading("How far are you from the screen?"), steps, actions(begin));
    await pressed(begin);
  }
  const [cross, dot] = ["gate-cross", "gate-dot"].map((name) => element("span", { class: name }));
  const slider = element("input", { type: "range", min: 0, max: 100, step: 0.5, value: 100, "aria-label": "Place of the dot" });
  const [gone, never] = [button("The dot has vanished", true), button("It never vanishes")];
  const dialog = element(
    "dialog",
    { class: "gate-distance", "aria-label": "Viewing distance", "data-round": step.round },
    element("p", {}, `Round ${step.round} of ${step.rounds}. Cover your right eye, look at the cross, and move the dot left until it vanishes.`),
    element("div", { class: "gate-field" }, dot, cross),
    slider,
    actions(gone, never),
  );
  const place = () => (dot.style.left = `calc((100% - ${step.start}px) * ${slider.valueAsNumber / 100})`);
  place();
  slider.addEventListener("input", place);
  slider.addEventListener("keydown", (event) => {
    if (event.key !== "Enter") return;
    event.preventDefault();
    if (!event.repeat) gone.click();
  });
  // The spent "Begin" must go now: Escape uncovers the stage a frame before "close" is fired.
  show(stage, heading("Measuring your distance"), dialog);
  dialog.showModal();
  slider.focus();

  const closed = new Promise((resolve) => dialog.addEventListener("close", () => resolve(null)));
  const choice = await Promise.race([pressed(gone, never), closed]);
  const centre = (/** @type {HTMLElement} */ mark) => mark.getBoundingClientRect().x + mark.offsetWidth / 2;
  const offset = centre(cross) - centre(dot);
  show(stage, heading("Measuring your distance"));
  // Escape goes back to the instructions.
  if (!choice) return viewingDistance(stage, step, true);
  return { offset: choice === gone ? offset : null };
}
