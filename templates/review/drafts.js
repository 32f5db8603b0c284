// Keeps what was typed and not yet saved, through redraws and reloads.

export const texts = (form) => [...form.querySelectorAll("input:not([type]), textarea")];
export const boxes = (form) => [...form.querySelectorAll("[type=checkbox]")];
export const field = (form, name) => form.querySelector(`[name=${name}]`);
export const studentOf = (line) => line.split(" ")[0];
export const studentLines = (form) => [...form.querySelectorAll("[type=hidden][name=student]")];

const edited = (form) => texts(form).filter((input) => "edited" in input.dataset);
const toggled = (form) => boxes(form).filter((box) => box.checked !== box.defaultChecked);
const place = (form) => `draft ${form.getAttribute("id")}`;

export const isDirty = (form) => edited(form).length + toggled(form).length > 0;

export function changes(form) {
  return {
    texts: Object.fromEntries(edited(form).map((input) => [input.name, input.value])),
    ticks: Object.fromEntries(toggled(form).map((box) => [box.value, box.checked])),
  };
}

export function keep(form) {
  if (!form?.hasAttribute("id")) return;
  form.classList.toggle("dirty", isDirty(form));
  if (!isDirty(form)) return sessionStorage.removeItem(place(form));
  // A draft remembers what it was typed against, so that saving it later cannot replace a newer mark unseen.
  const students = studentLines(form).map((input) => input.value);
  sessionStorage.setItem(place(form), JSON.stringify({ ...changes(form), students }));
}

export function discard(form) {
  form.reset();
  for (const input of texts(form)) delete input.dataset.edited;
  keep(form);
}

export function restore(root) {
  for (const form of root.querySelectorAll("form[id]")) {
    const draft = JSON.parse(sessionStorage.getItem(place(form)));
    if (!draft) continue;
    for (const input of texts(form).filter((input) => input.name in draft.texts)) {
      input.value = draft.texts[input.name];
      input.dataset.edited = "";
    }
    for (const box of boxes(form)) box.checked = draft.ticks[box.value] ?? box.checked;
    const typedAgainst = new Map(draft.students.map((line) => [studentOf(line), line]));
    for (const input of studentLines(form)) input.value = typedAgainst.get(studentOf(input.value)) ?? input.value;
    keep(form);
  }
}

// The TA is about to be shown what changed, so the draft no longer needs to remember the older page.
export function detach(form) {
  sessionStorage.setItem(place(form), JSON.stringify({ ...changes(form), students: [] }));
}

document.addEventListener("input", ({ target }) => {
  target.dataset.edited = "";
  keep(target.form);
});
