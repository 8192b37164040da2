// The operator's live view of a grasp.
import { drawMap } from "./pressure-map.js";

// A longer grasp scrolls, as every frame draws the whole trace again.
const MOST_SAMPLES = 1700;
const CHANNEL_COLOURS = ["#0072b2", "#d55e00"];
const panel = document.getElementById("signals");
const drawings = {};
let grasp = null;
let traces = {};
let heaviest = [];

const load = (cells) => cells.reduce((sum, count) => sum + count, 0);

document.addEventListener("frame", ({ detail: frame }) => {
  if (String(frame.station) !== panel?.dataset.station) return;
  if (frame.grasp !== grasp) [grasp, traces, heaviest] = [frame.grasp, {}, []];
  if (load(frame.pressure) > load(heaviest)) heaviest = frame.pressure;
  // Once the fingers let go, the moment of greatest load stays up for the operator to judge.
  const cells = load(frame.pressure) < load(heaviest) / 2 ? heaviest : frame.pressure;
  const map = panel.querySelector(".map");
  if (map && cells.length) drawMap(map, cells, 0, frame.full_scale, JSON.parse(panel.dataset.colours));
  for (const canvas of panel.querySelectorAll(".trace")) {
    const { stream } = canvas.dataset;
    const fresh = frame.traces[stream];
    if (!fresh) continue;
    const width = Math.min(Math.round(panel.dataset.span * fresh.rate_hz), MOST_SAMPLES);
    traces[stream] = fresh.channels.map((counts, channel) => (traces[stream]?.[channel] ?? []).concat(counts).slice(-width));
    // Once for each paint, so that a slow computer drops drawings and still answers Stop.
    const channels = traces[stream];
    cancelAnimationFrame(drawings[stream]);
    drawings[stream] = requestAnimationFrame(() => drawTrace(canvas, channels, width, frame.full_scale));
  }
  const opening = frame.opening_mm === null ? "" : `, fingers ${frame.opening_mm.toFixed(1)} mm apart`;
  panel.querySelector("output").value = `${frame.time_s.toFixed(1)} s${opening}`;
});

function drawTrace(canvas, channels, width, fullScale) {
  const context = canvas.getContext("2d");
  context.reset();
  channels.forEach((counts, channel) => {
    context.beginPath();
    counts.forEach((count, index) => context.lineTo((index / width) * canvas.width, (1 - count / fullScale) * canvas.height));
    Object.assign(context, { strokeStyle: CHANNEL_COLOURS[channel], lineWidth: 2 });
    context.stroke();
  });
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
