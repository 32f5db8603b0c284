// Talks to the server, one request at a time, and redraws the page without loading it again.

import { discard, isDirty, keep, restore } from "./drafts.js";

export const base = document.body.dataset.base;
export const items = () => [...document.querySelectorAll(".item")];
export const currentItem = () => document.activeElement.closest(".item");
export const isTyping = () => document.activeElement.matches("textarea, input:not([type=checkbox])");

const POLL_MS = 2000;
const SAID_MS = 15_000;
const UNREACHABLE = "The grader does not answer. Is it still running? What you typed is kept.";

let last = Promise.resolve();
let unfinished = 0;
let begun = 0;
let revision = null;
let fading = null;

export const isBusy = () => unfinished > 0;

// Runs the task after those before it. When none is left, the document gets `settled`, or `failed` after an error.
export function inTurn(task) {
  unfinished += 1;
  begun += 1;
  document.body.ariaBusy = "true";
  last = last
    .then(task)
    .catch((error) => {
      document.dispatchEvent(new Event("failed"));
      if (error.message) say({ said: error.message }, "bad");
    })
    .finally(() => {
      unfinished -= 1;
      if (!unfinished) document.dispatchEvent(new Event("settled"));
      document.body.ariaBusy = String(isBusy());
    });
}

async function request(address, options) {
  try {
    return await fetch(address, { signal: AbortSignal.timeout(30_000), ...options });
  } catch {
    throw new Error(UNREACHABLE);
  }
}

export async function post(address, fields) {
  const response = await request(address, { method: "POST", body: new URLSearchParams(fields) });
  const reply = await response.json().catch(() => ({ error: `Not saved: the server answered ${response.status}.` }));
  if (reply.error) throw new Error(reply.error);
  return reply;
}

export function say({ said, undo, redo }, tone = "") {
  if (!said) return;
  const bar = document.getElementById("said");
  const form = bar.querySelector("form");
  bar.hidden = false;
  bar.className = tone;
  clearTimeout(fading);
  if (!tone) fading = setTimeout(() => (bar.hidden = true), SAID_MS);
  bar.querySelector("span").textContent = said;
  form.hidden = !(undo || redo);
  form.setAttribute("action", base + (undo ? "undo" : "redo"));
  form.querySelector("input").value = undo ?? redo ?? "";
  form.querySelector("button").textContent = undo ? "Undo" : "Redo";
}

async function load(address) {
  const response = await request(address);
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  if (!page.getElementById("page")) throw new Error(`The server answered ${response.status}.`);
  return { page, url: response.url };
}

function replace(old, fresh) {
  const focused = old.contains(document.activeElement) && [document.activeElement.id, currentItem()?.id];
  const open = [...old.querySelectorAll("details[id][open]")].map((details) => details.id);
  old.replaceWith(fresh);
  for (const id of open) document.getElementById(id)?.setAttribute("open", "");
  restore(fresh);
  if (focused) focused.map((id) => document.getElementById(id)).find(Boolean)?.focus({ preventScroll: true });
}

export function focusStart() {
  const linked = document.getElementById(decodeURIComponent(location.hash.slice(1)));
  (linked ?? items()[0] ?? document.getElementById("main")).focus({ preventScroll: true });
  linked?.scrollIntoView();
}

export async function visit(address, remember = true) {
  const { page, url } = await load(address);
  const arrived = url + new URL(address, location.href).hash;
  if (remember && arrived !== location.href) history.pushState(null, "", arrived);
  document.title = page.title;
  replace(document.getElementById("page"), page.getElementById("page"));
  scrollTo(0, 0);
  focusStart();
}

// The same page, as it is now. If the item in hand has left the queue, the one in its place gets the focus.
export async function redraw() {
  const place = items().indexOf(currentItem());
  const { page } = await load(location.href);
  replace(document.getElementById("page"), page.getElementById("page"));
  if (document.activeElement === document.body) (items()[place] ?? items().at(-1))?.focus({ preventScroll: true });
}

// Only counts and lists follow other TAs' work. A marking form never changes under the TA's hand.
export async function updateLiveParts() {
  const [before, address] = [begun, location.href];
  const { page } = await load(address);
  if (before !== begun || address !== location.href) return false;
  const parts = [...document.querySelectorAll("[data-live]")];
  const inUse = (part) => (isTyping() && part.contains(document.activeElement)) || part.matches(":active");
  for (const part of parts.filter((part) => !inUse(part))) {
    const fresh = page.getElementById(part.id);
    if (fresh && !fresh.isEqualNode(part)) replace(part, fresh);
  }
  return !parts.some(inUse);
}

export async function submit(form, button) {
  const fields = new FormData(form, button);
  try {
    say(await post(form.getAttribute("action"), fields));
  } catch (error) {
    await redraw().catch(() => {});
    throw error;
  }
  if (isDirty(form)) discard(form);
  keep(form);
  await redraw();
}

async function poll() {
  try {
    if (!document.hidden && !isBusy()) {
      const status = await (await request(`${base}status`)).json();
      if (status.revision !== revision && !isBusy() && (await updateLiveParts())) revision = status.revision;
    }
  } catch {
    // The next save will say so, if the server is still away by then.
  }
  setTimeout(poll, POLL_MS);
}

setTimeout(poll, POLL_MS);
