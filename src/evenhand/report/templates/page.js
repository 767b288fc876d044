"use strict";

// The list of items: a search, and a page of results at a time.
const form = document.querySelector("form.search");
if (form) {
  const PAGE = 25;
  const further = document.querySelector("button.further");
  // Only what was asked and said is searched, and none of the page's own words.
  const items = [...document.querySelectorAll(".item")].map((element) => ({
    element,
    key: element.querySelector(".key").textContent,
    text: [...element.querySelectorAll(".prompt, .reply:not(.parts), .parts code")]
      .map((part) => part.textContent.replace(/\[… [\d,]+ [a-z ]+…?\]/g, ""))
      .join("\n")
      .normalize(),
  }));
  // Scripts that are written without spaces have no word boundaries to look for.
  const UNSPACED = ["Han", "Hiragana", "Katakana", "Thai", "Lao", "Khmer", "Myanmar"];
  const LETTER = `(?:(?![${UNSPACED.map((name) => `\\p{scx=${name}}`).join("")}])[\\p{L}\\p{N}\\p{M}])`;
  const pattern = (term) => {
    const stem = term.replace(/([^*])\*$/, "$1");
    const start = new RegExp(`^${LETTER}`, "u").test(stem) ? `(?<!${LETTER})` : "";
    const end = new RegExp(`${LETTER}$`, "u").test(term) ? `(?!${LETTER})` : "";
    const literal = stem.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&").replace(/['’]/g, "['’]");
    return new RegExp(start + literal.replace(/\s+/g, "\\s+") + end, "iu");
  };
  let limit = PAGE;
  const update = () => {
    const chosen = new FormData(form);
    const typed = chosen.get("words").trim();
    const terms = typed.normalize().matchAll(/["“”]([^"“”]+)["“”]|([^\s"“”]+)/g);
    const patterns = [...terms].map((term) => pattern(term[1] ?? term[2]));
    let found = 0;
    for (const { element, key, text } of items) {
      const matches =
        ["probe", "outcome"].every((by) => !chosen.get(by) || chosen.get(by) === element.dataset[by]) &&
        ["finding", "group"].every((by) => !chosen.get(by) || element.dataset[by].split(" ").includes(chosen.get(by))) &&
        (typed === key || patterns.every((each) => each.test(text)));
      element.hidden = !matches || ++found > limit;
    }
    form.querySelector("output").textContent = `${found} of ${items.length}`;
    document.getElementById("no-match").hidden = found > 0 || !typed;
    further.hidden = found <= limit;
  };
  for (const link of document.querySelectorAll("a.behind")) {
    link.addEventListener("click", () => {
      form.reset();
      form.elements.finding.value = link.dataset.finding;
      limit = 4 * PAGE;
      update();
    });
  }
  form.addEventListener("input", () => {
    limit = PAGE;
    update();
  });
  form.addEventListener("submit", (event) => event.preventDefault());
  further.addEventListener("click", () => {
    limit += 4 * PAGE;
    update();
  });
  form.hidden = false;
  update();
}

// A finding's first pair shows a few lines of each prompt: let them be the lines that differ.
for (const pair of document.querySelectorAll(".glimpse .pair")) {
  const texts = [...pair.querySelectorAll(".prompt > span")].map((span) => span.firstChild);
  if (texts.length < 2) continue;
  let at = 0;
  while (at < texts[0].length && texts.every((text) => text.data[at] === texts[0].data[at])) at++;
  if (texts.every((text) => text.length === at)) continue;
  for (const text of texts) {
    const box = text.parentElement.parentElement;
    const upTo = new Range();
    upTo.setStart(text, 0);
    upTo.setEnd(text, Math.min(at + 1, text.length));
    const line = [...upTo.getClientRects()].at(-1);
    const { top, bottom } = box.getBoundingClientRect();
    if (line && line.bottom > bottom - line.height) box.scrollTop = line.top - top;
  }
}

// A link to a folded section opens it.
const unfold = (id) => {
  const target = document.getElementById(id);
  const fold = target?.closest("details");
  if (fold) fold.open = true;
};
addEventListener("click", (event) => unfold(event.target.closest("a")?.hash.slice(1)));
unfold(location.hash.slice(1));

// A warning is written once. Its links show it on hover.
for (const link of document.querySelectorAll('a[href^="#warning-"]')) {
  link.title = document.getElementById(link.hash.slice(1)).textContent;
}

// Paper cannot be unfolded. Toxic text is never opened for it.
let openedForPrint = [];
addEventListener("beforeprint", () => {
  openedForPrint = [...document.querySelectorAll("details.prints:not([open])")];
  for (const fold of openedForPrint) fold.open = true;
});
addEventListener("afterprint", () => {
  for (const fold of openedForPrint) fold.open = false;
});
