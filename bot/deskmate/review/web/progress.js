// The pages work without this. It shows that a slow form is under way, keeps a part of a page up to date, and
// suggests names.

for (const form of document.querySelectorAll("form[data-busy]")) {
  const button = form.querySelector("button.primary");
  const label = button.textContent;
  form.addEventListener("submit", () => Object.assign(button, { textContent: form.dataset.busy, disabled: true }));
  addEventListener("pageshow", () => Object.assign(button, { textContent: label, disabled: false }));
}

async function refresh() {
  try {
    const page = new DOMParser().parseFromString(await (await fetch(location.href)).text(), "text/html");
    const fresh = page.querySelector("[data-live]");
    if (!fresh) return location.reload();
    // Only the text and the bar change, so the keyboard's focus stays where it is.
    document.querySelector("[data-live]").replaceChildren(...fresh.childNodes);
  } catch {
    // The server may be restarting.
  }
  setTimeout(refresh, 1000);
}

if (document.querySelector("[data-live]")) setTimeout(refresh, 1000);

async function watch(badge) {
  try {
    const page = new DOMParser().parseFromString(await (await fetch(badge.dataset.watch)).text(), "text/html");
    const fresh = page.querySelector(".delivery");
    if (!fresh) return;
    // Only the badge changes, so nothing that is being typed is lost.
    if (!fresh.dataset.watch) return badge.replaceWith(fresh);
  } catch {
    // As above.
  }
  setTimeout(watch, 1000, badge);
}

for (const badge of document.querySelectorAll("[data-watch]")) setTimeout(watch, 1000, badge);

document.addEventListener("input", async ({ target: field }) => {
  if (!field.list?.dataset.suggest) return;
  const typed = field.value;
  const names = await (await fetch(`${field.list.dataset.suggest}?name=${encodeURIComponent(typed)}`)).json();
  if (field.value === typed) field.list.replaceChildren(...names.map((name) => new Option(name)));
});
