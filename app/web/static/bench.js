// Scan, enter, next: the bench needs no mouse.

// Keys that follow each other faster than this come from a scanner.
const SCANNER_MS = 50;
const form = document.getElementById("reading");
let lastKeyAt = -Infinity;
let isScan = false;

const inputs = () => [...form.querySelectorAll(".field :is(input, select):not([type=file])")];

function choose(event) {
  const options = [...event.target.closest("fieldset").querySelectorAll("input")];
  isScan = event.timeStamp - lastKeyAt < SCANNER_MS;
  lastKeyAt = event.timeStamp;
  // The digits of a code that was scanned too early must not become this fruit's label.
  if (isScan) for (const option of options) option.checked = false;
  else options[event.key - 1]?.click();
}

function advance(event) {
  const following = inputs().slice(inputs().indexOf(event.target) + 1);
  const next = following.find((input) => input.name !== event.target.name && !input.matches(":valid:is([type=radio], [type=checkbox])"));
  if (next || isScan) event.preventDefault();
  if (!isScan) next?.focus();
  isScan = false;
}

if (form) {
  (form.querySelector("[autofocus]") ?? inputs()[0]).focus();
  form.addEventListener("keydown", (event) => {
    if (event.key === "Escape") document.getElementById("skip").click();
    else if (event.key === "Enter" && inputs().includes(event.target)) advance(event);
    else if (event.key.length === 1 && event.key !== " " && event.target.closest("fieldset")) choose(event);
  });
}
