// Gives each input in grams a button for every balance that is online.

const inputs = document.querySelectorAll("[data-weighed-in]");
const study = inputs[0].dataset.weighedIn;
const make = (tag, properties) => Object.assign(document.createElement(tag), properties);

async function weigh(input, balance) {
  const body = new URLSearchParams({ _csrf: input.form.elements._csrf.value, station: balance.station });
  try {
    return await (await fetch(`${study}/weighings`, { method: "POST", body })).json();
  } catch {
    return { detail: "The server gave no weight. Reload the page, or type it." };
  }
}

function addButtons(input, balances) {
  const row = make("div", { className: "weighed" });
  const note = make("small", { role: "status" });
  const wasFocused = document.activeElement === input;
  // The buttons stand inside the input's label, whose text they must not join.
  input.ariaLabel = input.labels[0].firstElementChild.textContent;
  input.replaceWith(row);
  row.append(input);
  row.after(note);
  if (wasFocused) input.focus();
  for (const balance of balances) {
    const textContent = balances.length > 1 ? `Weigh on ${balance.name}` : "Weigh";
    const button = row.appendChild(make("button", { type: "button", className: "second", textContent }));
    button.addEventListener("click", async () => {
      button.disabled = true;
      Object.assign(note, { className: "", textContent: "Weighing…" });
      const { mass_g: mass, detail } = await weigh(input, balance);
      button.disabled = false;
      Object.assign(note, { className: detail ? "cause" : "", textContent: detail ?? `From the balance at ${balance.name}.` });
      if (!detail) input.value = mass;
      input.focus();
    });
  }
}

const reply = await fetch(`${study}/balances`).catch(() => null);
const balances = reply?.ok && !reply.redirected ? await reply.json() : [];
if (balances.length) for (const input of inputs) addButtons(input, balances);
