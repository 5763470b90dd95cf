// Folds a row of finished steps of one tool, such as fifteen mails that were read, into one line.

const LEAST = 4;
const opened = new Set(); // The ids of the first steps of the rows that the reader has unfolded.

const toolOf = (item) => (item.querySelector(".step[data-status=succeeded]") && !item.querySelector(".attachment") ? item.dataset.tool : "");

function rowsOf(transcript) {
  const rows = [];
  for (const item of transcript.querySelectorAll(":scope > .item:not([hidden])")) {
    const tool = toolOf(item);
    if (tool && rows.at(-1)?.tool === tool) rows.at(-1).items.push(item);
    else rows.push({ tool, items: [item] });
  }
  return rows;
}

export function foldSteps(transcript) {
  for (const { items } of rowsOf(transcript)) {
    const [first] = items;
    const folds = items.length >= LEAST;
    for (const item of items) {
      item.classList.toggle("in-fold", folds);
      item.classList.toggle("folded", folds && !opened.has(first.id));
      if (!folds || item !== first) item.querySelector(".fold")?.remove();
    }
    if (!folds) continue;
    if (!first.querySelector(".fold")) first.querySelector(".step").before(document.getElementById("fold").content.cloneNode(true));
    const button = first.querySelector(".fold");
    button.ariaExpanded = String(opened.has(first.id));
    button.querySelector(".step-label").textContent = first.querySelector(".step .step-label").textContent;
    button.querySelector(".step-status").textContent = `× ${items.length}`;
  }
}

export function toggleFold(item) {
  if (!opened.delete(item.id)) opened.add(item.id);
  foldSteps(item.parentElement);
}
