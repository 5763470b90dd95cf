// Files for the next message: chosen, dropped or pasted. Each is sent and read at once, so that a refusal comes early.
import { call } from "./api.js";

const list = document.getElementById("uploads");
const chooser = document.getElementById("file-chooser");
const chat = document.getElementById("main");

export const ids = () => [...list.querySelectorAll("[data-file]")].map((chip) => chip.dataset.file);
export const isBusy = () => Boolean(list.querySelector("[aria-busy=true]"));
export const clear = () => list.replaceChildren();

const tell = (problem = "") => list.dispatchEvent(new CustomEvent("uploads:changed", { bubbles: true, detail: problem }));

async function add(file) {
  if (list.children.length >= Number(list.dataset.most)) return tell(list.dataset.tooMany);
  if (file.size > Number(list.dataset.largest)) return tell(list.dataset.tooLarge.replace("%(name)s", () => file.name));
  const chip = document.getElementById("upload").content.firstElementChild.cloneNode(true);
  chip.querySelector(".truncate").textContent = file.name;
  list.append(chip);
  tell();
  const form = new FormData();
  form.append("file", file);
  try {
    chip.dataset.file = (await call("POST", "/api/files", form)).id;
    chip.ariaBusy = false;
    tell(null);
  } catch (refusal) {
    chip.remove();
    tell(refusal.message);
  }
}

function take(event, files) {
  if (!files.length) return;
  event.preventDefault();
  [...files].forEach(add);
}

document.getElementById("attach").addEventListener("click", () => chooser.click());
chooser.addEventListener("change", (event) => {
  take(event, chooser.files);
  chooser.value = "";
});
// Text that is copied from Word or Excel comes with a picture of itself, which is not what is meant.
chat.addEventListener("paste", (event) => event.clipboardData.getData("text/plain") || take(event, event.clipboardData.files));
chat.addEventListener("dragover", (event) => event.dataTransfer.types.includes("Files") && event.preventDefault());
chat.addEventListener("drop", (event) => take(event, event.dataTransfer.files));
list.addEventListener("click", ({ target }) => {
  target.closest("button")?.closest("li").remove();
  tell(null);
});
