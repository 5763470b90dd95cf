// A connect card is rendered without a request, so its forms get their CSRF token here.
import { csrfToken } from "../web/csrf.js";

function addToken(form) {
  form.append(Object.assign(document.createElement("input"), { type: "hidden", name: "csrfmiddlewaretoken", value: csrfToken() }));
}

document.addEventListener("submit", ({ target }) => {
  if (target.matches("form[data-connects]")) addToken(target);
});

// Skips the landing page, which would only show the same card again.
document.addEventListener("click", (event) => {
  const link = event.target.closest("a[data-connects]");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  if (event.detail > 1) return;
  const form = Object.assign(document.createElement("form"), { method: "post", action: link.href, hidden: true });
  addToken(form);
  document.body.append(form);
  form.submit();
});

// The link is announced as a button, so Space must work too.
document.addEventListener("keydown", (event) => {
  if (event.key !== " " || !event.target.matches("a[data-connects]")) return;
  event.preventDefault();
  event.target.click();
});
