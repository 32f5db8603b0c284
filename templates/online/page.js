// Hands in a dropped file and follows its check. Without this script the forms still work, with a reload.

const said = document.getElementById("said");
const drawn = new Map([...document.querySelectorAll("[data-live]")].map((part) => [part.id, part.outerHTML]));
const [QUICKEST_MS, SLOWEST_MS, IDLE_MS] = [250, 5000, 60_000];

let timer;
let pause = QUICKEST_MS;
let isSending = false;

function say(text, tone = "") {
  said.textContent = text;
  said.className = tone;
}

// Only what has changed is replaced, and never a form that the student has begun to fill in.
async function redraw() {
  const response = await fetch(location.pathname);
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  for (const fresh of page.querySelectorAll("[data-live]")) {
    const old = document.getElementById(fresh.id);
    const isBegun = [...old.querySelectorAll("textarea, input")].some((field) => field.value);
    if (drawn.get(fresh.id) !== fresh.outerHTML && !isBegun) {
      drawn.set(fresh.id, fresh.outerHTML);
      old.replaceWith(fresh);
    }
  }
}

function follow() {
  clearTimeout(timer);
  pause = Math.min(pause * 1.2, SLOWEST_MS);
  const next = () => (document.hidden ? Promise.resolve() : redraw()).catch(() => {}).then(follow);
  timer = setTimeout(next, document.querySelector("[data-waiting]") ? pause : IDLE_MS);
}

async function handIn(form) {
  if (isSending) return;
  isSending = form.querySelector("button").disabled = true;
  say(said.dataset.sending);
  try {
    const options = { method: "POST", body: new FormData(form), headers: { Accept: "application/json" } };
    const reply = await (await fetch(form.action, options)).json();
    if (reply.attempt) say(said.dataset.saved.replace("{number}", reply.attempt), "good");
    else say(reply.error, "bad");
    form.reset();
  } catch {
    say(said.dataset.unreachable, "bad");
  }
  isSending = form.querySelector("button").disabled = false;
  said.scrollIntoView({ block: "nearest" });
  await redraw().catch(() => {});
  pause = QUICKEST_MS;
  follow();
}

document.addEventListener("submit", (event) => {
  if (event.target.id !== "drop") return;
  event.preventDefault();
  handIn(event.target);
});

document.addEventListener("dragover", (event) => {
  event.preventDefault();
  document.body.classList.add("dragging");
});
document.addEventListener("dragleave", () => document.body.classList.remove("dragging"));
document.addEventListener("drop", (event) => {
  const form = document.getElementById("drop");
  document.body.classList.remove("dragging");
  if (!form || !event.dataTransfer.files.length) return;
  event.preventDefault();
  if (event.dataTransfer.files.length > 1) return say(said.dataset.oneFile, "bad");
  form.elements.file.files = event.dataTransfer.files;
  handIn(form);
});

follow();
