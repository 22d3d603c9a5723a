// Fetches each live card again. When one stops being live, the page's state has changed.
const REFRESH_MS = 3000;
let formWasEdited = false;
document.addEventListener("input", () => (formWasEdited = true));

async function refreshCards() {
  for (const card of document.querySelectorAll("[data-live-url]")) {
    if (document.hidden || card.contains(document.getSelection().focusNode)) continue;
    const response = await fetch(card.dataset.liveUrl, { redirect: "error" }).catch(() => null);
    if (!response?.ok) continue;
    const html = await response.text();
    if (!html.includes("data-live-url=") && !formWasEdited) return location.reload();
    card.outerHTML = html;
  }
  setTimeout(refreshCards, REFRESH_MS);
}
setTimeout(refreshCards, REFRESH_MS);

// The admin theme's listener on file fields expects its own widget, and fails on a plain one.
document.addEventListener(
  "change",
  (event) => event.target.matches(".nj-form [type=file]") && event.stopPropagation(),
  true,
);
