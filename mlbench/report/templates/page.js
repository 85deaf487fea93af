"use strict";

// The first click puts the best first, and the next one reverses that. What was not measured stays last.
function sortBy(header) {
  const body = header.closest("table").tBodies[0];
  const now = header.getAttribute("aria-sort");
  const direction = now ? (now === "ascending" ? "descending" : "ascending") : header.dataset.best ?? "ascending";
  const sign = direction === "ascending" ? 1 : -1;
  const numeric = header.classList.contains("n");
  const words = new Intl.Collator("en", { numeric: true });
  for (const other of header.parentElement.cells) other.removeAttribute("aria-sort");
  header.setAttribute("aria-sort", direction);
  const order = (first, second) => {
    const [a, b] = [first.cells[header.cellIndex], second.cells[header.cellIndex]];
    if (!numeric) return sign * words.compare(a.textContent, b.textContent);
    const unmeasured = !("key" in a.dataset) - !("key" in b.dataset);
    return unmeasured || sign * (a.dataset.key - b.dataset.key) || 0;
  };
  for (const row of [...body.rows].sort(order)) body.append(row);
}

const tip = document.getElementById("tip");
let described = null;
const hideTip = () => (tip.hidden = true);

// It is placed on the page rather than on the screen, so that it scrolls with its mark.
function showTip({ target }) {
  const isMark = target.classList.contains("mark");
  // Tabbing to a mark may scroll the page under a resting pointer, which must not take its tooltip away.
  if (!isMark && described?.matches(":focus-visible")) return;
  tip.hidden = !isMark;
  if (tip.hidden) return;
  described = target;
  tip.textContent = target.getAttribute("aria-label");
  tip.style.left = "0";
  const mark = target.getBoundingClientRect();
  const { clientWidth, clientHeight } = document.documentElement;
  const left = Math.max(0, Math.min(mark.right, clientWidth - tip.offsetWidth));
  const fitsBelow = mark.bottom + 6 + tip.offsetHeight < clientHeight;
  tip.style.left = `${scrollX + left}px`;
  tip.style.top = `${scrollY + (fitsBelow ? mark.bottom + 6 : mark.top - 6 - tip.offsetHeight)}px`;
}

document.addEventListener("click", ({ target }) => {
  const header = target.closest(".sortable thead th");
  if (header) sortBy(header);
});
document.addEventListener("pointerover", showTip);
document.addEventListener("focusin", showTip);
document.addEventListener("focusout", hideTip);
document.documentElement.addEventListener("mouseleave", hideTip);
document.addEventListener("keydown", ({ key }) => key === "Escape" && hideTip());
addEventListener("beforeprint", () => document.querySelectorAll("details").forEach((each) => (each.open = true)));
