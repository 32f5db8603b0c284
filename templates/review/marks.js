// The marking form. A save sends only what the TA changed, with what the page showed when they changed it.

import { boxes, changes, detach, discard, field, isDirty, keep, studentLines, texts } from "./drafts.js";
import { post, redraw, say, updateLiveParts } from "./page.js";

const MOST_SUGGESTED = 5;

function send(form, students, edit) {
  return post(form.getAttribute("action"), [
    ["question", field(form, "question").value],
    ...students.map((line) => ["student", line]),
    ...Object.entries(edit.texts),
    ...Object.entries(edit.ticks).map(([item, ticked]) => [ticked ? "tick" : "untick", item]),
  ]);
}

export async function save(form) {
  const edit = changes(form);
  const before = new Map([...texts(form).map((input) => [input, input.value]), ...boxes(form).map((box) => [box, box.checked])]);
  const message = form.querySelector(".error");
  message.textContent = "";
  let reply;
  try {
    reply = await send(form, studentLines(form).map((input) => input.value), edit);
  } catch (error) {
    message.textContent = `Not saved. ${error.message}`;
    field(form, "points" in edit.texts ? "points" : "comment").focus();
    throw new Error();
  }
  if (reply.changes) return settleConflict(form, edit, reply);
  studentLines(form).forEach((input, index) => (input.value = reply.students[index]));
  // Whatever was typed or ticked while the save was on its way stays, to go with the next one.
  for (const input of texts(form)) {
    const typed = input.value;
    input.defaultValue = reply[input.name];
    input.value = typed === before.get(input) ? reply[input.name] : typed;
    if (typed === before.get(input)) delete input.dataset.edited;
  }
  for (const box of boxes(form)) {
    const ticked = box.checked;
    box.defaultChecked = reply.ticks.includes(box.value);
    box.checked = ticked === before.get(box) ? box.defaultChecked : ticked;
  }
  keep(form);
  say(reply);
  updateLiveParts().catch(() => {});
}

export async function saveAll() {
  for (const form of document.querySelectorAll("form.mark")) {
    if (isDirty(form)) await save(form);
  }
}

// It always ends in an error, so that keys typed ahead do not run on after the TA was stopped.
async function settleConflict(form, edit, conflict) {
  const choice = await ask(form, edit, conflict);
  if (choice === "others" || choice === "mine") {
    const mine = choice === "mine" ? asReplacement(form, edit) : edit;
    const reply = await send(form, choice === "mine" ? conflict.current : conflict.unchanged, mine);
    if (reply.changes) return settleConflict(form, edit, reply);
    say(reply);
  }
  if (choice === "look") detach(form);
  else if (choice) discard(form);
  if (choice) await redraw();
  throw new Error();
}

// Points that replace somebody else's must not be added to their ticks or their points.
function asReplacement(form, edit) {
  if (!("points" in edit.texts) && !Object.keys(edit.ticks).length) return edit;
  const ticks = Object.fromEntries(boxes(form).map((box) => [box.value, box.checked]));
  return { texts: { points: "", ...edit.texts }, ticks };
}

function ask(form, edit, conflict) {
  const dialog = document.getElementById("conflict");
  const lines = conflict.changes.map((text) => Object.assign(document.createElement("li"), { textContent: text }));
  const ticked = boxes(form).filter((box) => box.value in edit.ticks);
  const typed = [
    ...ticked.map((box) => `${box.checked ? "Ticked" : "Unticked"}: ${box.parentElement.querySelector(".text").textContent.trim()}`),
    ...Object.entries(edit.texts).map(([name, value]) => `${name === "points" ? "Points" : "Comment"}: ${value || "none"}`),
  ];
  dialog.querySelector("ul").replaceChildren(...lines);
  dialog.querySelector(".typed").textContent = typed.join("\n") || "None";
  const others = dialog.querySelector("[value=others]");
  others.hidden = !conflict.unchanged.length;
  others.textContent = `Save mine for the other ${conflict.unchanged.length} only`;
  dialog.querySelector("[value=mine]").hidden = !conflict.current.length;
  dialog.querySelector("[value=look]").hidden = conflict.current.length > 0;
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => dialog.addEventListener("close", () => resolve(dialog.returnValue), { once: true }));
}

export function fill(input, text) {
  input.value = text;
  input.dispatchEvent(new Event("input", { bubbles: true }));
}

// Offers the comments in use that hold every word typed so far.
export function suggest(form) {
  const typed = field(form, "comment").value.trim();
  const wanted = typed.toLowerCase().split(/\s+/);
  let room = MOST_SUGGESTED;
  for (const button of form.querySelectorAll(".reuse button")) {
    const text = button.textContent;
    const fits = text !== typed && wanted.every((word) => text.toLowerCase().includes(word));
    button.classList.toggle("offered", fits && room > 0);
    if (fits) room -= 1;
  }
}
