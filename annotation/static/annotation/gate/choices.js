// @ts-check
// The steps in which a person picks one cell of a 3 by 3 grid: headroom, acuity and colour vision.
import { actions, button, element, heading, paragraph, pause, pressed, show } from "./dom.js";
import { download } from "./network.js";
import { loadVideo, play } from "./probes.js";

/** @typedef {{name: string, round: number, rounds: number, file: string, clip: string}} ChoiceStep */

const DIRECTIONS = ["Top left", "Top", "Top right", "Left", "", "Right", "Bottom left", "Bottom", "Bottom right"];
/** @type {Record<string, [number, number]>} */
const ARROWS = { ArrowLeft: [0, -1], ArrowRight: [0, 1], ArrowUp: [-1, 0], ArrowDown: [1, 0] };
// Long enough to show that a new round has begun, and to swallow the second half of a double click.
const BETWEEN_ROUNDS_MS = 300;

/**
 * @param {HTMLElement} stage
 * @param {ChoiceStep} step
 */
export async function headroom(stage, step) {
  if (!isOnStage(stage, step)) {
    const video = await loadVideo(step.clip);
    const cells = DIRECTIONS.map((_, cell) => cellButton(cell, `Square ${cell + 1}`, String(cell + 1)));
    layOut(stage, step, {
      title: "Which square is brighter than white?",
      help: "On an HDR screen, one square glows brighter than the white around it. Select it, or press its number.",
      board: element("div", { class: "gate-board gate-mask" }, video, picture("Nine squares on a white ground"), grid(cells)),
      none: "None is brighter",
    });
    video.loop = true;
    await play(video, stage);
  }
  return round(stage, step);
}

/**
 * @param {string} title
 * @param {string} help
 */
const ringTest = (title, help) => (/** @type {HTMLElement} */ stage, /** @type {ChoiceStep} */ step) => {
  if (!isOnStage(stage, step)) {
    const cells = DIRECTIONS.map((name, cell) => (name ? cellButton(cell, name, arrow(cell)) : element("span")));
    const ring = element("div", { class: `gate-ring gate-${step.name}` }, picture("A ring with one gap"));
    const board = element("div", { class: "gate-board gate-compass" }, ring, grid(cells));
    layOut(stage, step, { title, help, board, none: "I cannot tell" });
  }
  return round(stage, step);
};

export const acuity = ringTest(
  "Where is the gap in the small ring?",
  "Stay at your usual distance, with any glasses on. Select the arrow that points the way the ring opens.",
);
export const colourVision = ringTest(
  "Where is the gap in the coloured ring?",
  "Dots of one colour form a ring. Select the arrow that points the way it opens.",
);

/** @param {number} cell */
function arrow(cell) {
  const icon = element("span", { class: "gate-arrow" });
  icon.style.rotate = `${Math.atan2(Math.floor(cell / 3) - 1, (cell % 3) - 1)}rad`;
  return icon;
}

/** @param {string} label */
const picture = (label) => element("canvas", { role: "img", "aria-label": label });

/**
 * @param {number} cell
 * @param {string} label
 * @param {Node | string} face
 */
const cellButton = (cell, label, face) =>
  element("button", { type: "button", "data-cell": cell, "aria-label": label }, face);

/** @param {HTMLElement[]} cells */
function grid(cells) {
  const node = element("div", { class: "gate-cells", role: "group", "aria-label": "Answers" }, ...cells);
  node.addEventListener("keydown", (event) => {
    if (!(event.key in ARROWS)) return;
    event.preventDefault();
    const [down, right] = ARROWS[event.key];
    const from = cells.indexOf(/** @type {HTMLElement} */ (event.target));
    const at = (/** @type {number} */ moves) => {
      const [row, column] = [Math.floor(from / 3) + down * moves, (from % 3) + right * moves];
      return column >= 0 && column < 3 ? cells[row * 3 + column] : undefined;
    };
    [at(1), at(2)].find((cell) => cell instanceof HTMLButtonElement)?.focus();
  });
  return node;
}

/**
 * The board stays from round to round, so that focus stays and the clip plays on.
 * @param {HTMLElement} stage
 * @param {ChoiceStep} step
 */
const isOnStage = (stage, step) => stage.querySelector(`[data-test="${step.name}"]`) !== null;

/**
 * @param {HTMLElement} stage
 * @param {ChoiceStep} step
 * @param {{title: string, help: string, board: HTMLElement, none: string}} parts
 */
function layOut(stage, step, { title, help, board, none }) {
  const footer = actions(element("span", { class: "gate-round", role: "status" }), button(none));
  const test = element("div", { class: "gate-test", "data-test": step.name }, board, footer);
  show(stage, heading(title), paragraph(help), test);
  test.scrollIntoView({ block: "nearest" });
}

/**
 * @param {HTMLElement} stage
 * @param {ChoiceStep} step
 */
async function round(stage, step) {
  const find = (/** @type {string} */ selector) => /** @type {HTMLElement} */ (stage.querySelector(selector));
  const [file] = await Promise.all([download(step.file), pause(BETWEEN_ROUNDS_MS)]);
  const image = await createImageBitmap(file);
  const canvas = /** @type {HTMLCanvasElement} */ (find("canvas"));
  [canvas.width, canvas.height] = [image.width, image.height];
  canvas.getContext("2d")?.drawImage(image, 0, 0);
  if (step.name === "acuity") canvas.style.width = `${image.width / devicePixelRatio}px`;
  find(".gate-round").textContent = `Round ${step.round} of ${step.rounds}`;

  const test = find(".gate-test");
  test.dataset.round = String(step.round);
  stage.onkeydown = (event) => {
    if (event.repeat && event.key !== "Tab") event.preventDefault();
    else if (step.name === "headroom" && /^[1-9]$/.test(event.key)) find(`[data-cell="${Number(event.key) - 1}"]`).click();
  };
  const { cell } = (await pressed(...test.querySelectorAll("button"))).dataset;
  stage.onkeydown = null;
  delete test.dataset.round;
  return { choice: cell === undefined ? null : Number(cell) };
}
