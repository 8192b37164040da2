// Draws a square array of cells, a pixel each; the style sheet enlarges them.
export function drawMap(canvas, cells, low, high, colours) {
  const side = Math.round(Math.sqrt(cells.length));
  canvas.width = canvas.height = side;
  const context = canvas.getContext("2d");
  cells.forEach((value, cell) => {
    const place = Math.min(Math.max((value - low) / (high - low || 1), 0), 1) * (colours.length - 1);
    const [from, to] = [colours[Math.floor(place)], colours[Math.ceil(place)]];
    context.fillStyle = `rgb(${from.map((start, channel) => start + (to[channel] - start) * (place % 1))})`;
    context.fillRect(cell % side, Math.floor(cell / side), 1, 1);
  });
}
