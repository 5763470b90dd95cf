// Shows what the rule on the form would have done, while it is being filled in.
const trial = document.getElementById("trial");
const form = trial?.closest("form");
let typing;
let latest = 0;

async function show() {
  const query = new URLSearchParams(new FormData(form));
  query.delete("csrfmiddlewaretoken");
  query.set("rule", trial.dataset.rule);
  const asked = ++latest;
  const reply = await fetch(`${trial.dataset.url}?${query}`, { redirect: "manual" }).catch(() => null);
  const html = reply?.ok && (await reply.text());
  if (asked !== latest) return;
  if (html) trial.innerHTML = html;
  else trial.textContent = trial.dataset.failed;
  trial.ariaBusy = "false";
}

function showSoon() {
  trial.ariaBusy = "true";
  clearTimeout(typing);
  typing = setTimeout(show, 400);
}

if (form) {
  form.addEventListener("input", showSoon);
  form.addEventListener("change", showSoon);
  show();
}
