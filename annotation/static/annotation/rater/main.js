// @ts-check
/** The server keeps the session's state, and this page only shows it. So a reload resumes. */
import { displayReport } from "../gate/gate.js";
import { call } from "./api.js";
import { actions, button, byId, element } from "./dom.js";
import { SCREENS, card, end } from "./screens.js";

/** @param {string} step */
function markStep(step) {
  document.body.dataset.step = step;
  for (const item of byId("steps").querySelectorAll("li")) {
    item.ariaCurrent = item.dataset.steps?.split(" ").includes(step) ? "step" : null;
  }
}

try {
  let state = await call("resume", { display: displayReport() });
  while (state.step !== "end") {
    markStep(state.step);
    state = await SCREENS[/** @type {keyof SCREENS} */ (state.step)](state);
  }
  markStep("end");
  byId("steps").hidden = state.ending.outcome !== "finished";
  end(state);
} catch (error) {
  const reload = button("Reload", { onclick: () => location.reload() });
  card("Something went wrong", element("p", {}, "Your answers so far are saved. Reload the page to go on."), actions(reload));
  throw error;
}
