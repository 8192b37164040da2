// What every page does.
import { keepLive, refresh, swap } from "./live.js";

function showAddress(address) {
  document.body.dataset.here = address;
  history.replaceState(null, "", address + location.hash);
}

// After a refused form, Reload and Back must not send it again.
showAddress(document.body.dataset.here);

document.addEventListener("submit", (event) => {
  const form = event.target;
  const question = event.submitter?.dataset.confirm;
  if (question && !confirm(question)) return event.preventDefault();
  if (form.hasAttribute("data-inplace")) {
    event.preventDefault();
    sendInPlace(form, event.submitter);
  }
});

// The page stays, so Stop is never out of reach while another one loads.
async function sendInPlace(form, submitter) {
  try {
    const reply = await fetch(form.getAttribute("action"), { method: "POST", body: new URLSearchParams(new FormData(form, submitter)) });
    const html = await reply.text();
    if (!html.includes("data-live")) return location.reload();
    const isOrder = Boolean(form.closest("[data-region]"));
    if (isOrder && reply.ok) showAddress(reply.url.slice(location.origin.length));
    swap(html, isOrder ? "[data-region]" : "#messages");
    document.querySelector("[data-region] [autofocus]")?.focus();
    refresh();
  } catch {
    const message = Object.assign(document.createElement("p"), { className: "message bad", role: "alert" });
    message.textContent = "The server did not answer, so the order may not have arrived.";
    document.getElementById("messages").replaceChildren(message);
  }
}

document.addEventListener("change", ({ target }) => {
  // Ticking a row means these fruit, and no longer all that match.
  if (target.matches(".tick input")) target.form.elements.everything.checked = false;
  if (!target.matches("[data-tick-all]")) return;
  for (const box of target.closest("table").querySelectorAll("[type=checkbox]")) box.checked = target.checked;
});

document.addEventListener("keydown", (event) => {
  const { key, target } = event;
  // A scanner is a keyboard: what it types outside an input goes to the finder.
  const isTyping = key.length === 1 && key !== " " && !event.ctrlKey && !event.metaKey && !event.altKey;
  if (isTyping && !target.matches("input, select, textarea")) (document.querySelector(".scan input") ?? document.getElementById("finder"))?.focus();
  // Enter would press the form's first button, which may be in another panel.
  const panel = key === "Enter" && target.matches("input") && target.closest(".actions");
  if (panel) {
    event.preventDefault();
    panel.querySelector("[open] button")?.click();
  }
});

for (const zones of document.querySelectorAll("[data-own-zone]")) {
  zones.value = Intl.DateTimeFormat().resolvedOptions().timeZone;
  zones.value ||= "UTC";
}

const tab = document.querySelector(".tabs [aria-current]");
if (tab) tab.parentElement.scrollLeft = tab.offsetLeft - innerWidth / 3;

if (document.querySelector("[data-weighed-in]")) import("./balance.js");

keepLive();
