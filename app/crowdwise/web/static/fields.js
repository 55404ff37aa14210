// A form's fields as the API takes them. `data-kind` is money, percent, number, list, json, utc or optional.
// `data-instead` names the amount that this one takes the place of.

const GROUPED = /^\d{1,3}(,\d{3})+\.\d+$/;
const AMBIGUOUS = /^[1-9]\d{0,2},\d{3}$/;
const PLAIN = /^(\d+|\d*[.,]\d{1,6})$/;

/** A decimal string, or null if the text is not clearly one amount. */
export function amount(text) {
  const typed = text.replace(/\s/g, "");
  if (GROUPED.test(typed)) return typed.replaceAll(",", "");
  if (AMBIGUOUS.test(typed) || !PLAIN.test(typed)) return null;
  return typed.replace(",", ".").replace(/^\./, "0.");
}

function isJson(text) {
  try {
    return JSON.parse(text) !== undefined;
  } catch {
    return false;
  }
}

document.addEventListener("input", ({ target }) => {
  if (target.dataset.kind === "json") target.setCustomValidity(isJson(target.value || "{}") ? "" : "This is not JSON.");
  if (target.dataset.kind !== "money") return;
  if (target.dataset.instead && target.value) {
    const other = target.closest(".row, .fields").querySelector(`[name=${target.dataset.instead}]`);
    other.value = "";
    other.setCustomValidity("");
  }
  const clear = !target.value || amount(target.value) !== null;
  target.setCustomValidity(clear ? "" : "Write only the amount, such as 0.05 or 1000.");
});

function valueOf(field) {
  const { kind } = field.dataset;
  if (field.type === "checkbox") return field.checked;
  if (kind === "money") return amount(field.value);
  if (kind === "list") return field.value.split(",").map((part) => part.trim()).filter(Boolean);
  if (kind === "json") return JSON.parse(field.value || "null");
  if (kind === "utc") return field.value ? `${field.value}Z` : null;
  if (kind === "optional") return field.value.trim() || null;
  if (kind === "number") return field.value === "" ? null : Number(field.value);
  if (field.type !== "number") return field.value;
  if (field.value === "") return null;
  // In binary, 99.9 / 100 is 0.9990000000000001.
  return kind === "percent" ? Number((field.valueAsNumber / 100).toPrecision(12)) : field.valueAsNumber;
}

const fieldsOf = (container) => [...container.querySelectorAll("[name]:enabled")];

export function isEdited(field) {
  if (field.type === "checkbox") return field.checked !== field.defaultChecked;
  if (!field.options) return field.value !== field.defaultValue;
  return field.selectedIndex !== Math.max([...field.options].findIndex((option) => option.defaultSelected), 0);
}

export const editedFields = (form) => fieldsOf(form).filter(isEdited);

/** From now on, what the form holds is no edit. */
export function markSaved(form) {
  for (const field of editedFields(form)) {
    if (field.type === "checkbox") field.defaultChecked = field.checked;
    else if (field.options) [...field.options].forEach((option) => (option.defaultSelected = option.selected));
    else field.defaultValue = field.value;
  }
}

export const readFields = (container) => valuesOf(fieldsOf(container));

/** Fields that share a name and have a `data-key` each make one object. A later field wins, but checkboxes make a list. */
export function valuesOf(fields) {
  const values = {};
  for (const field of fields) {
    const { key } = field.dataset;
    if (key === undefined) {
      values[field.name] = valueOf(field);
    } else {
      values[field.name] ??= Object.create(null);
      if (field.type === "checkbox") values[field.name][key] = [...(values[field.name][key] ?? []), ...(field.checked ? [field.value] : [])];
      else if (field.value.trim()) values[field.name][key] = valueOf(field);
      else delete values[field.name][key];
    }
  }
  return values;
}
