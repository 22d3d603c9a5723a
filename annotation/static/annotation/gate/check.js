// @ts-check
// The public page, which runs the checks alone.
import { actions, button, pressed } from "./dom.js";
import { runGate } from "./gate.js";

const form = /** @type {HTMLFormElement} */ (document.getElementById("start"));
const container = /** @type {HTMLElement} */ (document.getElementById("gate"));

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  form.hidden = true;
  await runGate(container, String(new FormData(form).get("check")), { inStudy: false });
  const again = button("Check another format");
  container.querySelector(".gate-stage")?.append(actions(again));
  await pressed(again);
  location.reload();
});
form.querySelector("button")?.removeAttribute("disabled");
