// Every page works without this script.

if (!location.hash) document.querySelector("[data-latest]")?.scrollIntoView();

addEventListener("keydown", (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) {
    if (!event.target.readOnly) event.target.form?.requestSubmit();
  }
});

// What is selected in the reply replaces the earlier selection, and leaves typed lines alone.
let selected = "";
document.addEventListener("selectionchange", () => {
  const reply = document.getElementById("flagged");
  const selection = getSelection();
  const text = selection.toString().replace(/\s+/g, " ").trim();
  if (!text || !reply?.contains(selection.anchorNode) || !reply.contains(selection.focusNode)) return;
  const words = document.getElementById("words");
  const typed = words.value.split("\n").filter((line) => line.trim() && line !== selected);
  selected = text;
  words.value = [...typed, text].join("\n");
  words.dispatchEvent(new Event("input"));
});
