// Keeps Today in step with its run. Cards redraw themselves, and new ones go at the end, so no button moves under a finger.
import { announce } from "../web/shell.js";

const today = document.getElementById("today");
const BUSY_MILLISECONDS = 1000;
const IDLE_MILLISECONDS = 10_000;
let hurryUntil = 0;
let askedAt = Date.now();

function take(fresh) {
  if (fresh.dataset.run !== today.dataset.run) return location.reload();
  for (const part of fresh.querySelectorAll("[data-part]")) {
    const shown = today.querySelector(`[data-part="${part.dataset.part}"]`);
    if (shown.innerHTML !== part.innerHTML && !shown.querySelector("input:focus")) shown.replaceWith(part);
  }
  for (const slot of fresh.querySelectorAll("[data-call]")) {
    const shown = today.querySelector(`[data-call="${slot.dataset.call}"]`);
    const card = slot.querySelector(".approval-card");
    if (!shown) {
      document.getElementById("cards").append(slot);
      announce(card.ariaLabel);
    } else if (!shown.querySelector(`[data-approval="${card.dataset.approval}"], [aria-busy="true"]`)) shown.replaceWith(slot);
  }
  today.dataset.version = fresh.dataset.version;
  today.toggleAttribute("data-busy", "busy" in fresh.dataset);
}

async function refresh() {
  askedAt = Date.now();
  const response = await fetch(`?after=${today.dataset.version}`, { redirect: "error" });
  if (response.status !== 200) return;
  take(new DOMParser().parseFromString(await response.text(), "text/html").getElementById("today"));
}

async function watch() {
  const due = "busy" in today.dataset || Date.now() < hurryUntil || Date.now() > askedAt + IDLE_MILLISECONDS;
  if (due && !document.hidden) await refresh().catch(() => {}); // The next turn tries again.
  setTimeout(watch, BUSY_MILLISECONDS);
}

today.addEventListener("click", () => (hurryUntil = Date.now() + IDLE_MILLISECONDS));
if (today.dataset.run) setTimeout(watch, BUSY_MILLISECONDS);
