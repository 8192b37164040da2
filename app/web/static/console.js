// The operator's live view of a grasp.
import { drawMap } from "./pressure-map.js";

const TRACE_SAMPLES = 1300;
const panel = document.getElementById("signals");
let grasp = null;
let trace = [];
let heaviest = [];

const load = (cells) => cells.reduce((sum, count) => sum + count, 0);

document.addEventListener("frame", ({ detail: frame }) => {
  if (String(frame.station) !== panel?.dataset.station) return;
  if (frame.grasp !== grasp) [grasp, trace, heaviest] = [frame.grasp, [], []];
  trace = trace.concat(frame.vibration).slice(-TRACE_SAMPLES);
  if (load(frame.pressure) > load(heaviest)) heaviest = frame.pressure;
  // Once the fingers let go, the moment of greatest load stays up for the operator to judge.
  const cells = load(frame.pressure) < load(heaviest) / 2 ? heaviest : frame.pressure;
  if (cells.length) drawMap(panel.querySelector(".map"), cells, 0, frame.full_scale, JSON.parse(panel.dataset.colours));
  drawTrace(panel.querySelector(".trace"), frame.full_scale);
  const opening = frame.opening_mm === null ? "" : `, fingers ${frame.opening_mm.toFixed(1)} mm apart`;
  panel.querySelector("output").value = `${frame.time_s.toFixed(1)} s${opening}`;
});

function drawTrace(canvas, fullScale) {
  const context = canvas.getContext("2d");
  context.reset();
  trace.forEach((count, index) => context.lineTo((index / TRACE_SAMPLES) * canvas.width, (1 - count / fullScale) * canvas.height));
  Object.assign(context, { strokeStyle: "#0072b2", lineWidth: 2 });
  context.stroke();
}

// Each reading of the server's clock errs early by its time on the way, so the best recent one is used.
const clock = document.getElementById("clock");
let clockOffsets = [];
function readClock() {
  clockOffsets = [...clockOffsets.slice(-9), Date.parse(clock.firstElementChild.dateTime) - performance.now()];
}
readClock();
new MutationObserver(readClock).observe(clock, { childList: true });

// Stamped at the click, so that the server can refuse an order that was held up on its way.
document.addEventListener("formdata", ({ formData }) => {
  const now = new Date(performance.now() + Math.max(...clockOffsets));
  if (formData.has("issued_at")) formData.set("issued_at", now.toISOString());
}, true);

// A scanned code replaces the one in the form.
const FRUIT = "#order [name=fruit]";
document.addEventListener("focusin", ({ target }) => target.matches(FRUIT) && target.select());

// A scanner ends with Enter, or with Tab and Enter, while a hand may still be in the gripper.
document.addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || !event.target.matches("#order :is(input, button)")) return;
  event.preventDefault();
  if (event.target.matches(FRUIT)) event.target.select();
});

// The verdict comes with its notice, so it need not wait for the page to be fetched again.
document.addEventListener("grasp", ({ detail: { id, verdict } }) => {
  const judged = document.getElementById("judged");
  if (!verdict || judged?.dataset.grasp !== id) return;
  const line = Object.assign(document.createElement("p"), { id: "verdict", className: "message" });
  line.append("Verdict: ", Object.assign(document.createElement("strong"), { textContent: verdict }));
  judged.replaceChildren(line);
});
