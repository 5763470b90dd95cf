// Turns the card's edit form back into arguments. A field that was not touched keeps its exact value.

const READERS = {
  flag: (field) => field.checked,
  number: (field) => field.valueAsNumber,
  lines: (field) => field.value.split("\n").map((line) => line.trim()).filter(Boolean),
  json: (field) => JSON.parse(field.value),
};

function touched(field) {
  return field.type === "checkbox" ? field.checked !== field.defaultChecked : field.value !== field.defaultValue;
}

export function editedArguments(form) {
  const edited = JSON.parse(form.querySelector("script").textContent);
  for (const field of form.querySelectorAll("[data-path]")) {
    if (!touched(field)) continue;
    const path = JSON.parse(field.dataset.path);
    const name = path.pop();
    const parent = path.reduce((object, key) => object[key], edited);
    try {
      parent[name] = READERS[field.dataset.kind]?.(field) ?? field.value;
    } catch {
      field.focus();
      throw new Error(form.dataset.badJson);
    }
  }
  return edited;
}

// What was typed into the form also stays in this tab's storage, so that a reload loses nothing.
const keyOf = (id) => `draft:${document.getElementById("main")?.dataset.conversation ?? ""}:card:${id}`;
const propertyOf = (field) => (field.type === "checkbox" ? "checked" : "value");
const fieldsOf = (form) => [...form.querySelectorAll("[data-path]")];

export const isTouched = (form) => fieldsOf(form).some(touched);
export const hasStoredEdit = (id) => keyOf(id) in sessionStorage;
export const dropStoredEdit = (id) => sessionStorage.removeItem(keyOf(id));

export function storeEdit(id, form) {
  const values = fieldsOf(form).filter(touched).map((field) => [field.dataset.path, field[propertyOf(field)]]);
  sessionStorage.setItem(keyOf(id), JSON.stringify(Object.fromEntries(values)));
}

export function fillFromStoredEdit(id, form) {
  const values = JSON.parse(sessionStorage.getItem(keyOf(id))) ?? {};
  for (const field of fieldsOf(form)) if (field.dataset.path in values) field[propertyOf(field)] = values[field.dataset.path];
}
