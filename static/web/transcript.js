// The messages on screen. The server renders them; this only puts each in its place.
import { fragment, parse, toast } from "./api.js";
import { keepingPlace } from "./scrolling.js";
import { announce, copy } from "./shell.js";
import { foldSteps, toggleFold } from "./steps.js";

export const transcript = document.getElementById("transcript");
const earlierButton = () => transcript.querySelector(":scope > .earlier");

function addCopyButtons(root) {
  for (const head of root.querySelectorAll(".code-head")) head.append(document.getElementById("copy-code").content.cloneNode(true));
  return root;
}

export function showItem({ item, html }) {
  const old = document.getElementById(`item-${item.id}`);
  if (!html) return old?.remove();
  if (item.position < Number(earlierButton()?.dataset.before)) return; // It will be fresh when its page is loaded.
  const fresh = addCopyButtons(parse(html)).firstElementChild;
  if (old) replace(old, fresh);
  else insert(fresh);
  if (item.kind === "call") foldSteps(transcript);
  tellScreenReader(item, old, fresh);
}

function insert(fresh) {
  let before = transcript.lastElementChild;
  while (before && Number(before.dataset.position) > Number(fresh.dataset.position)) before = before.previousElementSibling;
  if (before) before.after(fresh);
  else transcript.prepend(fresh);
}

function replace(old, fresh) {
  const step = fresh.querySelector(".step");
  if (step) step.open = old.querySelector(".step")?.open;
  const focused = old.contains(document.activeElement) && document.activeElement;
  // A task's card keeps itself up to date, and someone may be typing in it.
  const task = old.querySelector("[data-task-card]");
  if (task) fresh.querySelector("[data-task-card]")?.replaceWith(task);
  old.replaceWith(fresh);
  if (focused) (focused.isConnected ? focused : fresh.querySelector("summary"))?.focus({ preventScroll: true });
}

/** Whole answers, failures and requests for the reader; never text that is still arriving. */
function tellScreenReader(item, old, fresh) {
  const wait = fresh.dataset.wait !== old?.dataset.wait && fresh.dataset.wait;
  if (wait === "approval") announce(transcript.dataset.needsApproval);
  else if (wait === "connection") announce(transcript.dataset.needsConnection);
  else if (item.kind === "error") announce(item.text);
  else if (item.kind === "assistant" && item.text && !item.agent && item.state === "done" && old?.dataset.state !== "done") {
    announce(fresh.querySelector(".prose").innerText.slice(0, 2000));
  }
}

export function showText({ item, field, text, html, open, code }) {
  const article = document.getElementById(`item-${item}`);
  const block = article?.querySelector(`[data-field=${field}]`);
  if (!block) return;
  article.hidden = false;
  block.parentElement.hidden = false;
  if (html === undefined) {
    if (block.lastChild) block.lastChild.appendData(text);
    else block.append(text);
  } else {
    block.before(addCopyButtons(parse(html)));
    block.textContent = open;
    block.classList.toggle("in-code", code);
  }
}

async function showEarlier(button) {
  button.disabled = true;
  try {
    const page = await fragment(`${location.pathname}earlier/?before=${button.dataset.before}`);
    keepingPlace(transcript.querySelector(".item:not([hidden])"), () => {
      button.replaceWith(addCopyButtons(page));
      foldSteps(transcript);
    });
    document.getElementById("scroller").focus({ preventScroll: true });
  } catch (refusal) {
    button.disabled = false;
    toast(refusal.message);
  }
}

transcript.addEventListener("click", ({ target }) => {
  const button = target.closest("button");
  if (button?.dataset.copies === "message") copy(button, button.closest(".item").dataset.source);
  if (button?.dataset.copies === "code") copy(button, button.closest(".code").querySelector("code").textContent.replace(/\n$/, ""));
  if (button?.dataset.before) showEarlier(button);
  if (button?.matches(".fold")) toggleFold(button.closest(".item"));
});

addCopyButtons(transcript);
foldSteps(transcript);
