// Saves a figure as PNG, by drawing its SVG at print resolution.
const SCALE = 3;

document.addEventListener("click", async (event) => {
  if (!event.target.matches("[data-png]")) return;
  event.preventDefault();
  const reply = await fetch(event.target.href);
  const image = Object.assign(new Image(), { src: `data:image/svg+xml,${encodeURIComponent(await reply.text())}` });
  await image.decode();
  const canvas = Object.assign(document.createElement("canvas"), { width: image.width * SCALE, height: image.height * SCALE });
  canvas.getContext("2d").drawImage(image, 0, 0, canvas.width, canvas.height);
  const download = reply.headers.get("content-disposition").match(/"(.*)svg"/)[1] + "png";
  Object.assign(document.createElement("a"), { href: canvas.toDataURL(), download }).click();
});
