// Plays a trial's pressure map.
import { drawMap } from "./pressure-map.js";

const player = document.getElementById("player");
if (player) {
  const { times, frames, low, high } = JSON.parse(player.dataset.map);
  const colours = JSON.parse(player.dataset.colours);
  const [canvas, button, slider, output] = ["canvas", "button", "input", "output"].map((tag) => player.querySelector(tag));
  let timer = null;

  function show() {
    drawMap(canvas, frames[slider.value], low, high, colours);
    output.value = `${times[slider.value].toFixed(2)} s`;
  }

  function pause() {
    timer = clearInterval(timer);
    button.textContent = "Play";
  }

  function play() {
    slider.value = 0;
    button.textContent = "Pause";
    timer = setInterval(() => {
      slider.stepUp();
      show();
      if (slider.value === slider.max) pause();
    }, (1000 * (times.at(-1) - times[0])) / times.length);
  }

  button.onclick = () => (timer ? pause() : play());
  slider.oninput = show;
  show();
}
