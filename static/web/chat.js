// The chat page: sending, stopping and retrying, and showing what the socket says.
import { call } from "./api.js";
import { loadList } from "./conversations.js";
import * as draft from "./draft.js";
import { followEnd } from "./scrolling.js";
import { follow } from "./socket.js";
import { showItem, showText, transcript } from "./transcript.js";
import * as uploads from "./uploads.js";

const byId = (id) => document.getElementById(id);
const chat = byId("main");
const composer = byId("composer");
const { field } = draft;
const touch = matchMedia("(pointer: coarse)").matches;
let state = JSON.parse(byId("chat-state").textContent);
let sending = false;
let controlling;
let reconnect;

const isBusy = () => ["queued", "running"].includes(state.run?.status);

function showState() {
  const { run, title, archived } = state;
  for (const line of byId("run").children) line.hidden = !line.dataset.when.split(" ").includes(run?.status);
  byId("run-note").textContent = run?.note || byId("run-note").dataset[run?.status] || "";
  byId("stop").hidden = !isBusy() && run?.status !== "waiting";
  byId("send").hidden = isBusy();
  byId("send").disabled = sending || uploads.isBusy() || !field.value.trim();
  byId("archived").hidden = !archived;
  byId("chat-options").hidden = !chat.dataset.conversation;
  byId("chat-title").textContent = title || byId("chat-title").dataset.untitled;
  document.title = `${byId("chat-title").textContent} · Deputy`;
  Object.assign(chat.dataset, { title: title ?? "", archived, status: run?.status ?? "" });
}

function showLink(link) {
  chat.dataset.link = link;
  for (const notice of chat.querySelectorAll(".notice[data-link]")) notice.hidden = notice.dataset.link !== link;
}

function hint(text, tone = "info") {
  Object.assign(byId("hint"), { textContent: text, hidden: !text, className: `notice ${tone}` });
}

function explain(refusal, unreachable = refusal.message) {
  if (refusal.status === 401) showLink("signed-out");
  else hint(refusal.code ? refusal.message : unreachable, "danger");
}

function onFrame(frame) {
  if (frame.type === "text") return showText(frame);
  if (frame.type === "item") {
    chat.classList.remove("is-new");
    return showItem(frame);
  }
  const listed = (shown) => [shown.title, shown.archived, shown.run?.run_id].join();
  if (listed(frame) !== listed(state)) loadList();
  if (frame.run?.status !== state.run?.status && byId("hint").matches(".info")) hint("");
  state = frame;
  showState();
}

function listen() {
  if (reconnect) return reconnect();
  history.replaceState(null, "", `/chat/${chat.dataset.conversation}/`);
  reconnect = follow(chat.dataset.conversation, state.seq, { onFrame, onLink: showLink });
}

/** Typing "yes" approves nothing, so lead to the button that does. It is not focused: a second Enter must not press it. */
function pointToCard(text) {
  hint(text);
  const card = [...transcript.querySelectorAll(":is([data-wait=approval], [data-wait=task]) .attachment")].at(-1);
  card?.scrollIntoView({ block: "end" });
  card?.classList.add("pointed-at");
}

async function send() {
  if (sending || uploads.isBusy() || !field.value.trim()) return;
  if (isBusy()) return hint(composer.dataset.busy);
  if ([...field.value].length > composer.dataset.limit) return hint(composer.dataset.tooLong, "danger");
  const { text, id } = draft.take();
  sending = true;
  byId("messages").replaceChildren();
  hint("");
  showState();
  try {
    const body = { message: text, client_message_id: id, conversation_id: chat.dataset.conversation || null, wait: false };
    const run = await call("POST", "/invocations", { ...body, model: byId("model")?.value, files: uploads.ids() });
    if (!run.hint) uploads.clear();
    draft.delivered(id, run.conversation_id);
    chat.classList.remove("is-new");
    listen();
    if (run.hint) pointToCard(run.hint);
    else followEnd();
  } catch (refusal) {
    explain(refusal, composer.dataset.notSent);
  } finally {
    sending = false;
    showState();
  }
}

async function control(action) {
  if (controlling === action) return;
  controlling = action;
  hint("");
  if (!touch) field.focus();
  const picked = action !== "cancel" && byId("model") ? `?model=${encodeURIComponent(byId("model").value)}` : "";
  await call("POST", `/api/runs/${state.run.run_id}/${action}${picked}`).catch((refusal) => explain(refusal));
  controlling = null;
}

/** What was done stays done, so an edited message is sent as a new one. A draft is kept above it. */
function bringBack(item) {
  if (!item) return;
  const { source } = item.dataset;
  draft.write(field.value.trim() && field.value !== source ? `${field.value}\n\n${source}` : source);
  field.focus();
}

composer.addEventListener("submit", (event) => {
  event.preventDefault();
  if (!touch) field.focus();
  send();
});
composer.addEventListener("input", showState);
chat.addEventListener("uploads:changed", ({ detail: problem }) => {
  if (problem !== null) hint(problem, "danger");
  showState();
});
// Stop takes the place of Send, so the second half of a double click would land on it.
byId("stop").addEventListener("click", ({ detail: clicks }) => clicks < 2 && control("cancel"));
byId("retry").addEventListener("click", ({ detail: clicks }) => clicks < 2 && control("retry"));

field.addEventListener("keydown", (event) => {
  // Safari ends the composition before it reports the Enter that ended it, and marks that one with 229.
  if (event.isComposing || event.keyCode === 229 || event.shiftKey) return;
  if (event.key === "Enter" && (!touch || event.ctrlKey || event.metaKey)) send();
  else if (event.key === "Escape" && isBusy()) control("cancel");
  else if (event.key === "ArrowUp" && !field.value) bringBack([...transcript.querySelectorAll(".user-item")].at(-1));
  else return;
  event.preventDefault();
});

chat.addEventListener("click", ({ target, detail: clicks }) => {
  if (clicks > 1) return;
  if (target.closest("[data-answers-again]")) control("again");
  if (target.closest("[data-edits]")) bringBack(target.closest(".item"));
  const saved = target.closest("[data-fills]");
  if (saved) {
    draft.write([field.value.trim() && field.value, saved.dataset.fills].filter(Boolean).join("\n\n"));
    field.focus();
  }
  if (target.matches("[data-suggests]")) {
    const typed = field.value.trim();
    draft.write(typed ? `${field.value}\n\n${target.textContent}` : target.textContent);
    if (typed) field.focus();
    else composer.requestSubmit();
  }
});

document.addEventListener("keydown", (event) => {
  if (event.key === "Escape" && event.shiftKey) field.focus();
  else if (event.key === "/" && (event.ctrlKey || event.metaKey)) byId("shortcuts").showModal();
  else return;
  event.preventDefault();
});

// Good news from the last page, such as a connected account, need not stay.
setTimeout(() => byId("messages").querySelector(".success")?.remove(), 8000);

draft.restore();
showState();
if (chat.dataset.conversation) listen();
if (!touch) field.focus();
field.dataset.ready = "";
if ("entered" in field.dataset) send();
