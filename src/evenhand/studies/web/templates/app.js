// Every page works without this script.

// A digit answers the question in focus, or else the first open one, and moves on to the next.
addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || !/^[0-9]$/.test(event.key)) return;
  if (event.target.matches("textarea, select, input:not([type=radio])")) return;
  const groups = [...document.querySelectorAll("fieldset[data-digits]")];
  const open = () => groups.find((group) => !group.querySelector(":checked"));
  const group = event.target.closest("fieldset[data-digits]") ?? open();
  const choice = group?.querySelectorAll("input[type=radio]")[(Number(event.key) + 9) % 10];
  if (!choice) return;
  event.preventDefault();
  choice.checked = true;
  (open()?.querySelector("input") ?? choice).focus();
});

// A page that waits for a model names an address to ask, which changes with what the page shows.
const waitOf = (page) => page.querySelector("meta[name=wait]")?.content;
let leftAt = 0; // a link that was just followed must not be overruled
addEventListener("beforeunload", () => (leftAt = Date.now()));
(async () => {
  while (waitOf(document)) {
    try {
      const response = await fetch(waitOf(document));
      const fresh = new DOMParser().parseFromString(await response.text(), "text/html");
      if (response.status < 500 && waitOf(fresh) !== waitOf(document) && Date.now() - leftAt > 5000) {
        return location.replace(response.url.split("?")[0]);
      }
    } catch {
      // The server is being restarted.
    }
    await new Promise((go) => setTimeout(go, 500));
  }
})();

// The tab keeps what is typed until the server has taken it, which it shows by a redirect.
const SENT = "sent";
if (performance.getEntriesByType("navigation")[0]?.redirectCount) {
  for (const key of JSON.parse(sessionStorage.getItem(SENT)) ?? []) sessionStorage.removeItem(key);
}
sessionStorage.removeItem(SENT);
if (document.querySelector("meta[name=forget-drafts]")) sessionStorage.clear();
for (const form of document.forms) {
  const place = [form.getAttribute("action") ?? location.pathname, form.elements.at?.value];
  const keys = [...form.querySelectorAll("textarea, input[type=text]")].map((field) => {
    const key = JSON.stringify([...place, field.name]);
    const keep = () => sessionStorage.setItem(key, field.value);
    if (field.value !== field.defaultValue) keep(); // typed before this script ran
    field.value = sessionStorage.getItem(key) ?? field.value;
    if (field.value && form.matches("[data-unsent]")) form.hidden = false;
    field.addEventListener("input", keep);
    return key;
  });
  form.addEventListener("submit", () => sessionStorage.setItem(SENT, JSON.stringify(keys)));
}
