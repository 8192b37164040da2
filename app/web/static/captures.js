// Sends any number of files, a part at a time, and then asks for their preview.
const FILES_A_PART = 100;
const BYTES_A_PART = 32 * 2 ** 20;
const form = document.getElementById("drop");
const inputs = [...(form?.elements.files ?? [])];

function* partsOf(files) {
  let part = [];
  for (const one of files) {
    const bytes = part.reduce((sum, { file }) => sum + file.size, one.file.size);
    if (part.length === FILES_A_PART || (part.length && bytes > BYTES_A_PART)) yield part.splice(0);
    part.push(one);
  }
  if (part.length) yield part;
}

async function send(files) {
  const [progress, status, button] = ["progress", "output", "button"].map((name) => form.querySelector(name));
  for (const input of inputs) input.value = "";
  Object.assign(progress, { hidden: false, max: files.length, value: 0 });
  button.disabled = true;
  try {
    for (const part of partsOf(files)) {
      const body = new FormData(form);
      body.set("more", "true");
      for (const { file, name } of part) {
        // A stray video is refused by its size, and must not stop the files after it.
        body.append("files", file.slice(0, Number(inputs[0].dataset.mostBytes) + 1), name);
        body.append("saved_at", new Date(file.lastModified).toISOString());
      }
      const reply = await fetch(form.action, { method: "POST", body });
      const page = new DOMParser().parseFromString(await reply.text(), "text/html");
      if (reply.status !== 204) throw new Error(page.querySelector(".message, main p")?.textContent ?? "");
      progress.value += part.length;
    }
    status.value = "Reading them…";
    form.submit();
  } catch (error) {
    status.value = `The upload stopped after ${progress.value} files. ${error.message}`;
    button.disabled = false;
  }
}

// A file in a folder is named with its path, since the folder may be what names the fruit.
async function filesUnder(entry) {
  if (entry.name.startsWith(".")) return [];
  if (entry.isFile) return [{ file: await new Promise((give, fail) => entry.file(give, fail)), name: entry.fullPath.slice(1) }];
  const [reader, found] = [entry.createReader(), []];
  for (let some; (some = await new Promise((give, fail) => reader.readEntries(give, fail))).length; ) {
    found.push(...(await Promise.all(some.map(filesUnder))).flat());
  }
  return found;
}

function sendChosen({ target }) {
  const files = [...target.files].map((file) => ({ file, name: file.webkitRelativePath || file.name }));
  send(files.filter(({ name }) => !name.includes("/.")));
}

if (form) {
  for (const input of inputs) input.addEventListener("change", sendChosen);
  document.addEventListener("dragover", (event) => {
    event.preventDefault();
    form.classList.add("dragging");
  });
  document.addEventListener("dragleave", () => form.classList.remove("dragging"));
  document.addEventListener("drop", async (event) => {
    event.preventDefault();
    form.classList.remove("dragging");
    const entries = [...event.dataTransfer.items].map((item) => item.webkitGetAsEntry()).filter(Boolean);
    if (entries.length) send((await Promise.all(entries.map(filesUnder))).flat());
  });
}
