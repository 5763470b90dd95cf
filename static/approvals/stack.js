// Going through a stack of cards by keyboard. No key decides: a key only leads to a button, which Enter then presses.

const waiting = () => [...document.querySelectorAll('.approval-card:has([data-does="approve"])')];
const BUTTON_KEYS = { a: "approve", r: "reject", e: "edit", c: "change", d: "draft" };

function show(card) {
  card?.focus({ preventScroll: true });
  card?.scrollIntoView({ block: "start" });
}

/** After a decision, the next card that waits. The card itself and not its button, so that a second Enter does nothing. */
export function goOnFrom(card) {
  const cards = waiting();
  show(cards.find((each) => card.compareDocumentPosition(each) & Node.DOCUMENT_POSITION_FOLLOWING) ?? cards[0]);
}

export function numberStack() {
  const cards = waiting();
  cards.forEach((card, place) => {
    const line = card.querySelector(".approval-stack");
    if (!line) return;
    line.hidden = cards.length < 2;
    line.firstElementChild.textContent = `${place + 1} / ${cards.length}`;
  });
}

document.addEventListener("keydown", (event) => {
  const typing = event.target.matches("textarea, select, input:not([type=checkbox])");
  if (event.ctrlKey || event.metaKey || event.isComposing || (typing && !event.altKey)) return;
  const cards = waiting();
  const card = event.target.closest(".approval-card");
  const step = { KeyJ: 1, KeyK: -1 }[event.code];
  if (step && cards.length) show(cards.includes(card) ? cards.at((cards.indexOf(card) + step) % cards.length) : cards[0]);
  else if (card && !event.altKey && event.key in BUTTON_KEYS) card.querySelector(`[data-does="${BUTTON_KEYS[event.key]}"]`)?.focus();
  else return;
  event.preventDefault();
});
