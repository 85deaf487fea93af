"use strict";

// Rows are sorted within their own <tbody>, so the parts that a table keeps apart stay apart.
function sortBy(header) {
  const table = header.closest("table");
  const sign = header.getAttribute("aria-sort") === "ascending" ? -1 : 1;
  const numeric = header.classList.contains("n");
  const words = new Intl.Collator("en", { numeric: true });
  for (const other of header.parentElement.cells) other.removeAttribute("aria-sort");
  header.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
  const order = (first, second) => {
    const [a, b] = [first.cells[header.cellIndex], second.cells[header.cellIndex]];
    if (!numeric) return sign * words.compare(a.textContent, b.textContent);
    const unmeasured = !("key" in a.dataset) - !("key" in b.dataset);
    return unmeasured || sign * (a.dataset.key - b.dataset.key) || 0;
  };
  for (const body of table.tBodies) {
    const rows = [...body.rows].filter((row) => !row.classList.contains("heading"));
    for (const row of rows.sort(order)) body.append(row);
  }
}

function showTip({ target }) {
  const tip = document.getElementById("tip");
  tip.hidden = !target.classList.contains("mark");
  if (tip.hidden) return;
  tip.textContent = target.getAttribute("aria-label");
  tip.style.left = "0";
  const mark = target.getBoundingClientRect();
  const { clientWidth, clientHeight } = document.documentElement;
  const fits = mark.right + 8 + tip.offsetWidth < clientWidth;
  tip.style.left = `${Math.max(0, fits ? mark.right + 8 : mark.left - 8 - tip.offsetWidth)}px`;
  tip.style.top = `${Math.max(0, Math.min(mark.top, clientHeight - tip.offsetHeight))}px`;
}

document.addEventListener("click", ({ target }) => {
  const header = target.closest(".sortable thead th");
  if (header) sortBy(header);
});
document.addEventListener("pointerover", showTip);
document.addEventListener("focusin", showTip);
