// Keeps the parts of a page that are marked data-live up to date, by fetching the page again.

let stale = false;
let busy = false;

const pause = (seconds) => new Promise((resume) => setTimeout(resume, seconds * 1000));

export function swap(html, selector) {
  const fresh = new DOMParser().parseFromString(html, "text/html");
  for (const part of document.querySelectorAll(selector)) {
    const replacement = fresh.getElementById(part.id);
    // A part with a key is left alone until that changes, as someone may be typing in it.
    const [before, after] = [part, replacement].map((one) => one?.dataset.key ?? one?.outerHTML);
    if (replacement && before !== after) part.replaceWith(replacement);
  }
}

export async function refresh() {
  stale = true;
  if (busy) return;
  busy = true;
  while (stale && document.querySelector("[data-live]") && !document.hidden) {
    const pace = document.querySelector("[data-pace]")?.dataset.pace ?? 0;
    // Every open page hears the same news, and those that can wait must not all ask at once.
    if (pace) await pause((Math.random() * pace) / 2);
    stale = false;
    try {
      const reply = await fetch(document.body.dataset.here);
      if (reply.ok) swap(await reply.text(), "[data-live]");
    } catch {
      // The next notice or tick tries again.
    }
    await pause(pace);
  }
  busy = false;
}

function listen() {
  const socket = new WebSocket(location.origin.replace("http", "ws") + document.body.dataset.news);
  socket.onopen = refresh;
  socket.onclose = () => setTimeout(listen, 3000);
  socket.onmessage = ({ data }) => {
    const news = JSON.parse(data);
    document.dispatchEvent(new CustomEvent(news.about, { detail: news }));
    if (document.querySelector(`[data-live~="${news.about}"]`)) refresh();
  };
}

export function keepLive() {
  if (!document.querySelector("[data-live]")) return;
  if (document.body.dataset.news) listen();
  const every = document.querySelector("[data-every]")?.dataset.every;
  if (every) setInterval(refresh, every * 1000);
  document.addEventListener("visibilitychange", refresh);
}
