// Swaps each newer draft into the page. Nothing is reloaded, so the reader keeps their place.

function swap(fresh, selector) {
  const [old, next] = [document.querySelector(selector), fresh.querySelector(selector)];
  if (!old.isEqualNode(next)) old.replaceWith(next);
}

// Blocks that did not change stay, which lets the browser hold them still when text above them grows.
function swapBlocks(old, next) {
  const [before, after] = [[...old.children], [...next.children]];
  while (before.length && after.length && before.at(-1).isEqualNode(after.at(-1))) {
    before.pop();
    after.pop();
  }
  const end = old.children[before.length] ?? null;
  after.forEach((block, index) => {
    if (index >= before.length) old.insertBefore(block, end);
    else if (!before[index].isEqualNode(block)) before[index].replaceWith(block);
  });
  before.slice(after.length).forEach((block) => block.remove());
}

function show(html) {
  const fresh = new DOMParser().parseFromString(html, "text/html");
  const [notes, freshNotes] = [document, fresh].map((page) => page.querySelector(".notes"));
  if (notes && freshNotes && notes.textContent === freshNotes.textContent) freshNotes.open = notes.open;
  document.documentElement.lang = fresh.documentElement.lang;
  for (const selector of ["title", "style", "#panel"]) swap(fresh, selector);
  swapBlocks(document.querySelector("main"), fresh.querySelector("main"));
}

async function follow() {
  for (;;) {
    try {
      const response = await fetch(`?after=${document.querySelector("#panel").dataset.number}`);
      if (!response.ok) throw new Error(response.statusText);
      if (response.status === 200) show(await response.text());
    } catch {
      document.querySelector("#status").textContent = "The preview has stopped";
      await new Promise((resolve) => setTimeout(resolve, 2000));
    }
  }
}

follow();
