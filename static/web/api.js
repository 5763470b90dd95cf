// Calls to the server. Each failure becomes a Refusal whose message a person can read.
import { csrfToken } from "./csrf.js";

export class Refusal extends Error {
  constructor(status, { code = "", detail = "" } = {}) {
    super(detail || document.getElementById("conversations").dataset.unreachable);
    Object.assign(this, { status, code });
  }
}

async function request(url, options, seconds = 30) {
  let response;
  try {
    response = await fetch(url, { ...options, redirect: "manual", signal: AbortSignal.timeout(seconds * 1000) });
  } catch {
    throw new Refusal(0);
  }
  if (response.type === "opaqueredirect") throw new Refusal(401); // Pages send a signed-out reader to sign in.
  if (!response.ok) throw new Refusal(response.status, await response.json().catch(() => ({})));
  return response;
}

export async function call(method, url, body) {
  const isUpload = body instanceof FormData;
  const headers = { "X-CSRFToken": csrfToken(), ...(isUpload || { "Content-Type": "application/json" }) };
  const response = await request(url, { method, headers, body: isUpload ? body : body && JSON.stringify(body) }, isUpload ? 300 : 30);
  return response.status === 204 ? null : response.json();
}

/** HTML that the server rendered, as nodes. */
export function parse(html) {
  return Object.assign(document.createElement("template"), { innerHTML: html }).content;
}

export async function fragment(url) {
  return parse(await (await request(url)).text());
}

/** Someone who is signed out gets the sign-in page in the place of this one, and not as their file. */
export async function download(url) {
  try {
    await request("/approvals/waiting/"); // The smallest page that needs a session.
  } catch (refusal) {
    if (refusal.status === 401) return location.reload();
    throw refusal;
  }
  Object.assign(document.createElement("a"), { href: url, download: "" }).click();
}

export function toast(text) {
  const element = document.getElementById("toast");
  element.textContent = text;
  element.togglePopover(true);
}
