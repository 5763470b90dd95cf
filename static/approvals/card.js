// Drives every approval card on the page, also those that arrive later. The server draws them; this sends and swaps.

import { csrfToken } from "../web/csrf.js";
import { announce } from "../web/shell.js";
import { dropStoredEdit, editedArguments, fillFromStoredEdit, hasStoredEdit, isTouched, storeEdit } from "./edit.js";
import { goOnFrom, numberStack } from "./stack.js";

const WATCH_MILLISECONDS = 3000;
// What a person has typed or been told, by approval. It outlives the element, which a socket may replace at any time.
const kept = new Map();
const busy = new Set();

const cardOf = (id) => document.querySelector(`.approval-card[data-approval="${id}"]`);
const commentOf = (card) => card.querySelector('[name="comment"]');

function keep(id, values) {
  kept.set(id, { ...kept.get(id), ...values });
  if (cardOf(id)) restore(cardOf(id));
}

const withReturn = (url) => `${url}&next=${encodeURIComponent(location.pathname)}`;
const ticksOf = (root) => [...root.querySelectorAll("[data-item]")];

function showTicks(card, unticked) {
  for (const tick of ticksOf(card)) tick.checked = !unticked.includes(tick.dataset.item);
  for (const all of card.querySelectorAll("[data-ticks-group]")) {
    const ticks = ticksOf(all.closest("details"));
    all.checked = ticks.every((tick) => tick.checked);
    all.indeterminate = !all.checked && ticks.some((tick) => tick.checked);
  }
  const count = card.querySelector("[data-counts-ticks]");
  if (count) count.textContent = `(${ticksOf(card).length - unticked.length})`;
}

function restore(card) {
  const { problem = "", url, comment, form, unticked = [] } = kept.get(card.dataset.approval) ?? {};
  const line = card.querySelector(".approval-problem");
  if ((line.firstChild?.textContent ?? "") !== problem) {
    Object.assign(line, { textContent: problem, hidden: !problem });
    if (problem && url) line.append(" ", Object.assign(document.createElement("a"), { href: withReturn(url), textContent: card.dataset.connect }));
  }
  showTicks(card, unticked);
  const field = commentOf(card);
  if (field && comment && !field.value) {
    field.value = comment;
    field.parentElement.hidden = false;
  }
  const editing = Boolean(form && card.querySelector('[data-does="edit"]'));
  card.classList.toggle("editing", editing);
  // A card can end while it is being edited, as when a message is sent. What was typed then stays on it, to be copied.
  form?.classList.toggle("too-late", !editing);
  if (form && (editing || isTouched(form)) && !card.contains(form)) line.before(form);
  card.ariaBusy = busy.has(card.dataset.approval);
}

async function ask(card, url, options = {}) {
  const response = await fetch(url, { redirect: "manual", ...options }).catch(() => null);
  if (response?.ok) return response;
  if (response?.status === 401 || response?.type === "opaqueredirect") throw new Error(card.dataset.signedOut);
  const refusal = await response?.json().catch(() => null);
  throw Object.assign(new Error(refusal?.detail ?? card.dataset.unreachable), { url: refusal?.url });
}

async function post(card, verb, body = {}) {
  const headers = {
    "Content-Type": "application/json",
    "X-CSRFToken": csrfToken(),
    "X-Deputy-Page": card.closest("[data-page]")?.dataset.page ?? "",
  };
  const options = { method: "POST", headers, body: JSON.stringify({ ...body, digest: card.dataset.digest }) };
  return (await ask(card, `/api/approvals/${card.dataset.approval}/${verb}`, options)).json();
}

async function fragment(card, url) {
  const template = document.createElement("template");
  template.innerHTML = await (await ask(card, url)).text();
  return template.content.firstElementChild;
}

async function redraw(card, id = card.dataset.approval) {
  const { approval, version } = card.dataset;
  const fresh = await fragment(card, `/approvals/${id}/card/`);
  const shown = cardOf(approval);
  if (!shown) return;
  // If something else has redrawn it meanwhile, that may be the newer of the two.
  if (id === approval && (shown.dataset.version !== version || fresh.dataset.version === version)) return;
  const focused = shown.contains(document.activeElement);
  const typing = document.activeElement === commentOf(shown);
  shown.replaceWith(fresh);
  restore(fresh);
  if (focused) ((typing && commentOf(fresh)) || fresh).focus({ preventScroll: true });
}

/** One request at a time for each card. Whether it works or not, the card then shows how things stand. */
async function act(card, send) {
  const id = card.dataset.approval;
  if (busy.has(id)) return;
  busy.add(id);
  const byKeyboard = card.querySelector(":focus-visible");
  keep(id, { problem: "" });
  let next = id;
  try {
    next = (await send()).id;
    kept.get(id)?.form?.remove();
    kept.delete(id);
    dropStoredEdit(id);
  } catch (error) {
    keep(id, { problem: error.message, url: error.url });
  }
  await redraw(cardOf(id) ?? card, next).catch((error) => keep(id, { problem: kept.get(id)?.problem || error.message }));
  if (next !== id && location.pathname.includes(id)) history.replaceState(null, "", location.href.replace(id, next));
  if (!kept.get(id)?.problem) announce(cardOf(next)?.querySelector(".approval-state")?.textContent ?? "");
  busy.delete(id);
  keep(id, {});
  if (byKeyboard && cardOf(next) && !cardOf(next).querySelector('[data-does="approve"]')) goOnFrom(cardOf(next));
}

function decide(card, decision, comment = commentOf(card)?.value ?? "") {
  const ticks = ticksOf(card);
  const items = ticks.length ? ticks.filter((tick) => tick.checked).map((tick) => Number(tick.dataset.item)) : null;
  const allow_for = (decision === "approve" && Number(card.querySelector("[data-allows-for]:checked")?.dataset.allowsFor)) || null;
  act(card, () => post(card, "decision", { decision, comment, items, allow_for }));
}

const BUTTONS = {
  approve: (card) => decide(card, "approve"),
  // Where a rejection with a comment means "revise", Reject must go without one.
  reject: (card) => decide(card, "reject", card.querySelector('[data-does="revise"]') ? "" : undefined),
  revise(card, button) {
    if (commentOf(card).value.trim()) return decide(card, "reject");
    keep(card.dataset.approval, { problem: button.dataset.needsComment });
    commentOf(card).focus();
  },
  change: (card) => (commentOf(card).value.trim() ? decide(card, "revise") : BUTTONS.comment(card)),
  draft: (card) => act(card, () => post(card, "draft")),
  undo: (card) => act(card, () => post(card, "undo")),
  withdraw: (card) => act(card, () => post(card, "withdraw")),
  comment(card) {
    commentOf(card).parentElement.hidden = false;
    commentOf(card).focus();
  },
  async edit(card) {
    const id = card.dataset.approval;
    try {
      const form = await fragment(card, `/approvals/${id}/edit/`);
      fillFromStoredEdit(id, form);
      kept.get(id)?.form?.remove();
      keep(id, { form, problem: "" });
      (form.querySelector(".prose [data-path]") ?? form.querySelector("[data-path]"))?.focus();
    } catch (error) {
      keep(id, { problem: error.message });
    }
  },
  discard(card, button) {
    button.form.remove();
    keep(card.dataset.approval, { form: null, problem: "" });
    dropStoredEdit(card.dataset.approval);
    (card.querySelector('[data-does="edit"]') ?? card).focus();
  },
};

document.addEventListener("click", ({ target, detail: clicks }) => {
  const button = target.closest(".approval-card [data-does]");
  // The second half of a double click could land on whatever has taken the button's place.
  if (button && clicks < 2) BUTTONS[button.dataset.does](button.closest(".approval-card"), button);
});

document.addEventListener("submit", (event) => {
  if (!event.target.matches(".approval-edit")) return;
  event.preventDefault();
  const card = event.target.closest(".approval-card");
  act(card, () => post(card, "edit", { arguments: editedArguments(event.target) }));
});

document.addEventListener("input", ({ target }) => {
  const card = target.closest(".approval-card");
  if (card && target === commentOf(card)) keep(card.dataset.approval, { comment: target.value });
  if (target.form?.matches(".approval-edit")) storeEdit(card.dataset.approval, target.form);
});

document.addEventListener("change", ({ target }) => {
  if (!target.matches("[data-item], [data-ticks-group]")) return;
  const card = target.closest(".approval-card");
  if (!target.dataset.item) for (const tick of ticksOf(target.closest("details"))) tick.checked = target.checked;
  keep(card.dataset.approval, { unticked: ticksOf(card).filter((tick) => !tick.checked).map((tick) => tick.dataset.item) });
});

for (const card of document.querySelectorAll(".approval-card")) {
  restore(card);
  if (hasStoredEdit(card.dataset.approval)) BUTTONS.edit(card);
}
numberStack();
new MutationObserver((records) => {
  const added = records.flatMap((record) => [...record.addedNodes]).filter((node) => node instanceof Element);
  const cards = added.flatMap((node) => (node.matches(".approval-card") ? node : [...node.querySelectorAll(".approval-card")]));
  cards.forEach(restore);
  if (cards.length) numberStack();
  if (cards.length) document.dispatchEvent(new CustomEvent("approvals:changed"));
}).observe(document.body, { childList: true, subtree: true });

// The chat's socket brings its cards' changes. Other pages ask, for the cards that are in view.
async function watch() {
  for (const card of document.hidden ? [] : document.querySelectorAll("[data-watches-approvals] [data-live]")) {
    const { top, bottom } = card.getBoundingClientRect();
    if (bottom > 0 && top < innerHeight && !busy.has(card.dataset.approval)) await redraw(card).catch(() => {});
  }
  setTimeout(watch, WATCH_MILLISECONDS);
}
setTimeout(watch, WATCH_MILLISECONDS);
