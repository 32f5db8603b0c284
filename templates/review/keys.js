// What each key and click does.

import { boxes, discard, field, isDirty, restore } from "./drafts.js";
import { fill, save, saveAll, suggest } from "./marks.js";
import { base, currentItem, focusStart, inTurn, isBusy, isTyping, items, redraw, submit, visit } from "./page.js";

// Keys that were pressed while a save or the next answer was on its way. They are played in order once it has come.
let typedAhead = [];

const inHand = () => currentItem() ?? document.querySelector(".workspace");
const markForm = () => inHand()?.querySelector("form.mark");
const leaveField = () => (currentItem() ?? items()[0] ?? document.getElementById("main")).focus({ preventScroll: true });

function go(address) {
  inTurn(async () => {
    await saveAll();
    await visit(address);
  });
}

function move(by) {
  const all = items();
  all[Math.max(0, Math.min(all.length - 1, all.indexOf(currentItem()) + by))]?.focus();
}

function edit(input) {
  input?.closest("details")?.setAttribute("open", "");
  input?.focus();
  input?.select();
}

const shortcuts = {
  j: () => move(1),
  k: () => move(-1),
  p: () => edit(markForm()?.querySelector("[name=points]")),
  c: () => {
    const comment = markForm()?.querySelector("[name=comment]");
    comment?.focus();
    comment?.setSelectionRange(comment.value.length, comment.value.length);
  },
  a: () => edit(document.getElementById("new-item")),
  "/": () => edit(document.getElementById("search")),
  // Enter only ever follows a link or enters a field, so opening a page and pressing it decides nothing.
  Enter: () => (markForm() ? shortcuts.p() : currentItem()?.querySelector("a")?.click()),
};

// Returns whether the key was taken.
function press({ key, shiftKey }) {
  const focused = document.activeElement;
  const form = focused.closest("form.mark");
  if (form && focused.matches("textarea, .reuse button") && ["ArrowDown", "ArrowUp"].includes(key)) {
    if (focused.matches("textarea") && focused.value.slice(focused.selectionEnd).includes("\n")) return false;
    const stops = [field(form, "comment"), ...form.querySelectorAll(".reuse .offered")];
    const next = stops[stops.indexOf(focused) + (key === "ArrowDown" ? 1 : -1)];
    next?.focus();
    return Boolean(next);
  }
  if (key === "Escape" && focused.matches("input, textarea, .reuse button")) {
    leaveField();
    return true;
  }
  if (isTyping()) {
    if (key !== "Enter" || shiftKey) return false;
    focused.form.requestSubmit();
    return true;
  }
  if (key === "Enter" && focused.matches("a, button, summary")) {
    focused.click();
    return true;
  }
  const control =
    document.querySelector(`[data-key="${CSS.escape(key)}"]`) ??
    inHand()?.querySelector(`[data-item-key="${CSS.escape(key)}"]`) ??
    (/^\d$/.test(key) && markForm() ? boxes(markForm())[(Number(key) + 9) % 10] : null);
  if (control) control.click();
  else shortcuts[key]?.();
  return Boolean(control ?? shortcuts[key]);
}

// What the browser would have done with a key, had we not held it back.
function typeLate({ key, typed }) {
  const input = document.activeElement;
  if (!isTyping()) return;
  const { selectionStart: start, selectionEnd: end } = input;
  if (key === "Tab") {
    const fields = [...input.form.querySelectorAll("input:not([type]), textarea")];
    return fields[fields.indexOf(input) + 1]?.focus();
  }
  if (key === "Backspace") input.setRangeText("", start === end ? Math.max(start - 1, 0) : start, end, "end");
  else if (typed.length === 1) input.setRangeText(typed, start, end, "end");
  else return;
  input.dispatchEvent(new Event("input", { bubbles: true }));
}

// A letter is known by its place too, so that the keys work with a Korean or Cyrillic layout.
function letter(event) {
  const isLatin = /^[\x20-\x7e]+$/.test(event.key) && event.key !== "Process";
  return !isLatin && event.code.startsWith("Key") ? event.code.slice(3).toLowerCase() : event.key;
}

document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing || document.querySelector("dialog[open]")) return;
  const stroke = { key: letter(event), typed: event.key, shiftKey: event.shiftKey };
  // A key that is held down may move, but must not mark or undo again and again.
  if (event.repeat && !isTyping() && (stroke.key.length === 1 || stroke.key === "Enter") && stroke.key !== " ") {
    if (isBusy() || !"jk".includes(stroke.key)) return event.preventDefault();
  }
  const canWait = /^(\S|Enter)$/.test(stroke.key) || (typedAhead.length && /^( |Tab|Escape|Backspace|Arrow(Up|Down))$/.test(stroke.key));
  if (isBusy() && canWait && (typedAhead.length || !isTyping())) {
    typedAhead.push(stroke);
    event.preventDefault();
  } else if (press(stroke)) {
    event.preventDefault();
  }
});

document.addEventListener("settled", () => {
  while (typedAhead.length && !isBusy()) {
    const stroke = typedAhead.shift();
    if (!press(stroke)) typeLate(stroke);
  }
});
document.addEventListener("failed", () => (typedAhead = []));

document.addEventListener("submit", (event) => {
  const form = event.target;
  if (form.method === "dialog") return;
  event.preventDefault();
  if (form.method === "get") {
    const address = `${form.getAttribute("action")}?${new URLSearchParams(new FormData(form))}`;
    if (form.hasAttribute("id")) discard(form);
    leaveField();
    go(address);
  } else if (form.matches(".mark")) {
    leaveField();
    inTurn(() => save(form));
  } else {
    if (isTyping()) leaveField();
    inTurn(() => submit(form, event.submitter));
  }
});

document.addEventListener("change", ({ target }) => {
  if (target.matches(".mark [type=checkbox]")) inTurn(() => isDirty(target.form) && save(target.form));
});
for (const type of ["input", "focusin"]) {
  document.addEventListener(type, ({ target }) => target.matches(".mark textarea") && suggest(target.form));
}
// The suggestions close when the focus moves on, which would move a button of the form away from under a click.
document.addEventListener("mousedown", (event) => event.target.closest(".reuse.open, .reuse.open ~ .buttons") && event.preventDefault());
document.addEventListener("focusin", ({ target }) => {
  for (const list of document.querySelectorAll(".reuse")) {
    list.classList.toggle("open", list.contains(target) || list.previousElementSibling === target);
  }
});

document.addEventListener("click", (event) => {
  const control = event.target.closest("a[href], button, .rubric label");
  if (!control) return;
  // The second half of a double click would land on whatever has taken the button's place.
  if (event.detail > 1) return event.preventDefault();
  const form = control.closest("form.mark");
  if (control.matches("a")) {
    const isOurs = control.origin === location.origin && control.pathname.startsWith(base) && !control.hasAttribute("download");
    if (!isOurs || event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    go(control.href);
  } else if (control.matches("[data-award], .reuse button")) {
    fill(field(form, control.dataset.award ? "points" : "comment"), control.dataset.award ?? control.textContent);
    form.requestSubmit();
  } else if (control.matches(".discard")) {
    discard(form);
    inTurn(redraw);
  } else if (control.id === "names") {
    document.cookie = `names=${control.ariaPressed === "true" ? "shown" : "hidden"}; path=${base}; SameSite=Lax`;
    inTurn(redraw);
  } else if (control.id === "help") {
    document.getElementById("keys").showModal();
  } else if (control.id === "dismiss") {
    control.parentElement.hidden = true;
  }
});

addEventListener("popstate", () => inTurn(() => visit(location.href, false)));
addEventListener("beforeunload", (event) => {
  if (isBusy() || document.querySelector("form.mark.dirty")) event.preventDefault();
});

restore(document);
focusStart();
