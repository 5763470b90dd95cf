// The sidebar's list of chats, and the menu that renames, exports, archives and deletes one.
import { call, download, fragment, toast } from "./api.js";
import { dropDrafts } from "./shell.js";

const list = document.getElementById("conversations");
const search = document.getElementById("conversation-search");
const archivedButton = document.getElementById("show-archived");
const menu = document.getElementById("conversation-menu");
let chosen; // The dataset of the chat that the menu was opened for.
let latestLoad = 0;

function markCurrent() {
  for (const link of document.querySelectorAll("#sidebar nav a")) {
    if (link.pathname === location.pathname) link.setAttribute("aria-current", "page");
    else if (link.pathname === "/") link.removeAttribute("aria-current");
  }
}

/** Whoever works by keyboard keeps their place when a row is redrawn, and is near it when it is gone. */
function focusRow(id) {
  (list.querySelector(`[data-conversation="${id}"] a`) ?? list.querySelector("a") ?? search).focus({ preventScroll: true });
}

/** Load the list again; or, given its "Show more" button, the next part. */
export async function loadList(more) {
  const load = ++latestLoad;
  const query = new URLSearchParams({ q: search.value, archived: archivedButton.ariaPressed, cursor: more?.dataset.cursor ?? "" });
  list.ariaBusy = "true";
  const rows = await fragment(`${list.dataset.url}?${query}`).catch(() => null);
  if (load !== latestLoad) return;
  list.ariaBusy = "false";
  if (!rows) {
    if (more) toast(list.dataset.failed);
    else list.replaceChildren(Object.assign(document.createElement("p"), { className: "none", textContent: list.dataset.failed }));
  } else if (more) {
    const period = rows.querySelector(".period");
    if (period?.textContent === [...list.querySelectorAll(".period")].at(-1).textContent) period.remove();
    const next = rows.querySelector("a");
    more.replaceWith(rows);
    next?.focus();
  } else {
    const focused = list.contains(document.activeElement) && document.activeElement.closest("[data-conversation]");
    list.replaceChildren(rows);
    if (focused) focusRow(focused.dataset.conversation);
  }
  markCurrent();
}

async function change(method, id, body) {
  await call(method, `/api/conversations/${id}`, body);
  if (method === "DELETE") dropDrafts(id);
  if (method === "DELETE" && location.pathname.includes(id)) location.assign("/");
  else await loadList();
}

function ask(name, act) {
  const dialog = document.getElementById(name).content.firstElementChild.cloneNode(true);
  dialog.addEventListener("close", () => dialog.remove());
  dialog.addEventListener("submit", async (event) => {
    event.preventDefault();
    if (event.target.ariaBusy === "true") return;
    event.target.ariaBusy = "true";
    try {
      await act(new FormData(event.target));
      dialog.close();
      // A dialog hands the focus back to the button that opened it, unless that was redrawn meanwhile.
      if (document.activeElement === document.body || dialog.contains(document.activeElement)) focusRow(chosen.conversation);
    } catch (refusal) {
      Object.assign(dialog.querySelector(".notice"), { textContent: refusal.message, hidden: false });
    }
    event.target.ariaBusy = "false";
  });
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

const ACTIONS = {
  rename({ conversation, title }) {
    const field = ask("rename-dialog", (form) => change("PATCH", conversation, { title: form.get("title") })).querySelector("input");
    field.value = title;
    field.select();
  },
  delete({ conversation, title }) {
    ask("delete-dialog", () => change("DELETE", conversation)).querySelector("[data-title]").textContent = title;
  },
  export: ({ conversation }) => download(`/chat/${conversation}/export/`),
  archive: ({ conversation }) => change("PATCH", conversation, { archived: true }),
  restore: ({ conversation }) => change("PATCH", conversation, { archived: false }),
};

function prepareMenu(button) {
  menu.querySelector("[data-do=archive]").hidden = chosen.archived === "true";
  menu.querySelector("[data-do=restore]").hidden = chosen.archived !== "true";
  const { top, bottom, right } = button.getBoundingClientRect();
  const below = bottom < innerHeight - 190;
  menu.style.inset = `${below ? `${bottom + 4}px` : "auto"} ${innerWidth - right}px ${below ? "auto" : `${innerHeight - top + 4}px`} auto`;
}

document.addEventListener("click", async ({ target }) => {
  const button = target.closest("button");
  if (!button) return;
  if (button.popoverTargetElement === menu || button.dataset.do in ACTIONS) {
    chosen = button.closest("[data-conversation]")?.dataset ?? chosen;
  }
  if (button.popoverTargetElement === menu) prepareMenu(button);
  if (button.dataset.cursor && list.contains(button)) loadList(button);
  if (button.dataset.do in ACTIONS) {
    menu.togglePopover(false);
    try {
      await ACTIONS[button.dataset.do]({ ...chosen });
    } catch (refusal) {
      toast(refusal.message);
    }
  }
});

document.addEventListener("click", (event) => {
  const link = event.target.closest("a[download]");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  download(link.href).catch((refusal) => toast(refusal.message));
});

let typing;
search.addEventListener("input", () => {
  clearTimeout(typing);
  typing = setTimeout(() => loadList(), 200);
});
search.addEventListener("keydown", async ({ key, isComposing, keyCode }) => {
  if (key !== "Enter" || isComposing || keyCode === 229 || !search.value.trim()) return;
  clearTimeout(typing);
  await loadList();
  list.querySelector("a")?.click();
});
archivedButton.addEventListener("click", () => {
  archivedButton.ariaPressed = String(archivedButton.ariaPressed !== "true");
  loadList();
});

document.addEventListener("keydown", (event) => {
  if (!(event.ctrlKey || event.metaKey) || event.altKey) return;
  const key = `${event.shiftKey ? "shift+" : ""}${event.key.toLowerCase()}`;
  if (key === "k") {
    event.preventDefault();
    if (!search.offsetParent) document.getElementById("sidebar").showPopover();
    search.select();
  } else if (key === "shift+o") {
    event.preventDefault();
    location.assign("/");
  }
});

markCurrent();
