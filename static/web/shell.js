// What every page can ask for with an attribute: data-opens, data-closes, data-copy, data-switches-theme, data-takes-time and data-signs-out.

function switchTheme() {
  const root = document.documentElement;
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const shown = ["light", "dark"].includes(root.dataset.theme) ? root.dataset.theme : system;
  const wanted = shown === "dark" ? "light" : "dark";
  root.dataset.theme = wanted === system ? "auto" : wanted;
  localStorage.setItem("theme", root.dataset.theme);
}

export async function copy(button, text) {
  if (navigator.clipboard) {
    await navigator.clipboard.writeText(text);
  } else {
    // Browsers offer the clipboard only over https and on loopback.
    const field = Object.assign(document.createElement("textarea"), { value: text, className: "visually-hidden" });
    button.after(field);
    field.select();
    document.execCommand("copy");
    field.remove();
    button.focus();
  }
  announce(document.getElementById("announcer").dataset.copied);
  const icon = button.querySelector("use");
  const draw = (name) => icon?.setAttribute("href", icon.getAttribute("href").replace(/#.*/, `#${name}`));
  draw("check");
  setTimeout(draw, 1500, "copy");
}

/** Have a screen reader say this once. */
export function announce(text) {
  document.getElementById("announcer").replaceChildren(Object.assign(document.createElement("p"), { textContent: text }));
}

document.addEventListener("click", ({ target }) => {
  const button = target.closest("button");
  if (!button) return;
  const { opens, closes, copy: source, switchesTheme } = button.dataset;
  if (opens) document.getElementById(opens).showModal();
  if (closes !== undefined) button.closest("dialog").close();
  if (switchesTheme !== undefined) switchTheme();
  if (source) {
    const element = document.getElementById(source);
    copy(button, element.value ?? element.textContent);
  }
});

// A form is posted once, however often it is clicked. This listens last, so it leaves alone those that a script sends.
const POSTED_MILLISECONDS = 20_000; // The reader may stop the page from loading, and no event says so.
addEventListener("submit", (event) => {
  const form = event.target;
  if (event.defaultPrevented || form.getAttribute("method")?.toLowerCase() !== "post") return;
  if (form.ariaBusy === "true") return event.preventDefault();
  form.ariaBusy = "true";
  if (!form.matches("[data-takes-time]")) setTimeout(() => (form.ariaBusy = "false"), POSTED_MILLISECONDS);
});
// The Back button restores a page as it was left.
addEventListener("pageshow", ({ persisted }) => {
  if (persisted) for (const form of document.forms) form.ariaBusy = "false";
});

/** Remove the unsent messages and edits that this browser keeps: all, or those of one chat. */
export function dropDrafts(conversation = "") {
  for (const storage of [localStorage, sessionStorage]) {
    for (const key of Object.keys(storage)) if (key.startsWith("draft:") && key.includes(conversation)) storage.removeItem(key);
  }
}

// Drafts outlive an expired session, but are not left behind by someone who signs out.
document.querySelector("[data-signs-out]")?.addEventListener("submit", () => dropDrafts());

// A popover's backdrop lets taps through, and the tap that closes the drawer must not press an Approve button behind it.
const drawer = document.getElementById("sidebar");
drawer?.addEventListener("toggle", ({ newState }) => {
  const shield = () => drawer.nextElementSibling.classList.toggle("shielded", drawer.matches(":popover-open"));
  if (newState === "open") shield();
  else setTimeout(shield, 300);
});
