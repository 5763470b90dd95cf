// Keeps every task card on the page up to date, also those that arrive later. The server draws them.
import { csrfToken } from "../web/csrf.js";
import { announce } from "../web/shell.js";

const POLL_MILLISECONDS = 700;
const PATIENT_POLLS = 4;
const silences = new WeakMap();
// Each part as the server last drew it. What a person has opened or typed since is no reason to swap it.
const drawn = new WeakMap();

function merge(card, fresh) {
  const shown = new Map([...card.children].map((part) => [part.dataset.part, part]));
  const parts = [...fresh.children].map((part) => {
    const old = shown.get(part.dataset.part);
    const html = part.outerHTML;
    if (old && (drawn.get(old) ?? old.outerHTML) === html) return drawn.set(old, html) && old;
    if (!old && part.matches(".task-decision")) announce(part.firstElementChild.ariaLabel);
    if (old?.open) part.open = true;
    return drawn.set(part, html) && part;
  });
  for (const part of shown.values()) if (!parts.includes(part)) part.remove();
  parts.forEach((part, index) => card.children[index] === part || card.insertBefore(part, card.children[index] ?? null));
  Object.assign(card.dataset, fresh.dataset);
  card.toggleAttribute("data-live", "live" in fresh.dataset);
}

function tell(card, problem) {
  Object.assign(card.querySelector('[data-part="problem"]'), { textContent: problem, hidden: !problem });
}

/** A spinner that goes on turning while nothing comes through would be a lie. */
function noteSilence(card, silent) {
  const count = silent ? (silences.get(card) ?? 0) + 1 : 0;
  if (count === PATIENT_POLLS) tell(card, card.dataset.stale);
  else if (!count && silences.get(card) >= PATIENT_POLLS) tell(card, "");
  silences.set(card, count);
}

async function refresh(card) {
  const { taskCard, version } = card.dataset;
  const response = await fetch(`${taskCard}?unless=${encodeURIComponent(version)}`, { redirect: "manual" }).catch(() => null);
  noteSilence(card, !response?.status || response.status >= 500);
  if (response?.status === 404) delete card.dataset.live;
  if (response?.status !== 200) return;
  const template = document.createElement("template");
  template.innerHTML = await response.text();
  if (card.dataset.version === version) merge(card, template.content.firstElementChild);
}

async function poll() {
  const cards = document.hidden ? [] : [...document.querySelectorAll("[data-task-card][data-live]")];
  await Promise.allSettled(cards.map(refresh));
  setTimeout(poll, POLL_MILLISECONDS);
}

/** Gives the response if it was a success. Otherwise the card says why, and the button works again. */
async function send(button, url, method, fields) {
  const card = button.closest("[data-task-card]") ?? document.querySelector("[data-task-card]");
  const headers = { "X-CSRFToken": csrfToken(), "Content-Type": "application/json" };
  button.disabled = true;
  const response = await fetch(url, { method, headers, body: JSON.stringify(fields) }).catch(() => null);
  const problem = response?.ok ? "" : ((await response?.json().catch(() => null))?.detail ?? card.dataset.unreachable);
  tell(card, problem);
  button.disabled = !problem;
  return problem ? null : response;
}

document.addEventListener("click", async ({ target }) => {
  const button = target.closest("[data-task-request]");
  if (!button) return;
  const { url, taskRequest, then } = button.dataset;
  if ((await send(button, url, taskRequest)) && then) location.assign(then);
});

document.addEventListener("submit", async (event) => {
  const form = event.target;
  if (!form.dataset.taskFollowUp) return;
  event.preventDefault();
  const fields = Object.fromEntries(new FormData(form));
  const response = await send(form.querySelector("button"), form.dataset.taskFollowUp, "POST", fields);
  if (response) location.assign(new URL((await response.json()).url).pathname);
});

poll();
