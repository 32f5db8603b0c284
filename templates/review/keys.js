// Keyboard shortcuts. Every action is an ordinary form, so the page also works without this.
const items = [...document.querySelectorAll(".item")];
const current = () => document.activeElement.closest(".item");

function move(by) {
  const from = items.indexOf(current());
  items[Math.max(0, Math.min(items.length - 1, from < 0 ? 0 : from + by))]?.focus();
}

function edit(name) {
  const input = current()?.querySelector(`input[name=${name}]`);
  input?.focus();
  input?.select();
}

function award(share) {
  const input = current()?.querySelector("input[name=points]");
  if (!input) return;
  input.value = share * input.max;
  input.form.requestSubmit();
}

function open() {
  const item = current();
  const target = item.querySelector("input:not([type=hidden])") ?? item.querySelector("a, button:not([data-never-default])");
  if (target?.matches("input")) target.focus();
  else target?.click();
}

const shortcuts = {
  j: () => move(1),
  k: () => move(-1),
  p: () => edit("points"),
  c: () => edit("comment"),
  f: () => award(1),
  z: () => award(0),
  x: () => current()?.querySelector("[data-item-key=x]")?.click(),
};

document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.target.matches("input")) {
    if (event.key === "Escape") current()?.focus();
    return;
  }
  // A key that is held down may move, but must not mark or undo again and again.
  if (event.repeat && !"jk".includes(event.key)) return;
  const link = [...document.querySelectorAll("[data-key]")].find((element) => element.dataset.key === event.key);
  const act = event.key === "Enter" && event.target.matches(".item") ? open : (shortcuts[event.key] ?? (link && (() => link.click())));
  if (act) {
    event.preventDefault();
    act();
  }
});

// Saving loads the page again. A marked item leaves the top of a queue, but stays where it is on a student's page.
document.addEventListener("submit", () => sessionStorage.setItem(location.pathname, Math.max(0, items.indexOf(current()))));
const place = sessionStorage.getItem(location.pathname);
sessionStorage.removeItem(location.pathname);
items[Math.min(Number(place), items.length - 1)]?.focus({ preventScroll: place === null });
