// The wizard's list of questions. One class for each item is just a box of classes, until more is asked for.

import { byId } from "./dom.js";
import { clearFault, showFault } from "./feedback.js";
import { KINDS, USUAL_NAME } from "./question_kinds.js";
import { BLANK } from "./question_templates.js";

const list = byId("questions");
const MOST = Number(list.dataset.most);
/** For each card, the name that its question has in the file. */
const origins = new WeakMap();

const part = (card, role) => card.querySelector(`[data-part=${role}]`);
const lines = (text) => text.split("\n").map((line) => line.trim()).filter(Boolean);

function questionOn(card) {
  const kind = part(card, "kind").value;
  return {
    name: part(card, "name").value.trim(),
    kind,
    classes: KINDS[kind].classes ? lines(part(card, "classes").value) : [],
    required: !part(card, "optional").checked,
    prompt: part(card, "prompt").value.trim(),
    origin: origins.get(card),
  };
}

export const questions = () => [...list.children].map(questionOn);

/** As `classes` makes it. */
export const isPlain = ([first, ...others]) => !others.length && first.name === USUAL_NAME && first.kind === "choice" && first.required && !first.prompt;

function addCard({ name, kind, classes, required, prompt, origin }) {
  const card = byId("question").content.firstElementChild.cloneNode(true);
  part(card, "kind").append(...Object.entries(KINDS).map(([value, { title }]) => new Option(title, value)));
  for (const [role, value] of Object.entries({ name, kind, prompt, classes: KINDS[kind].classes ? classes.join("\n") : "" })) part(card, role).value = value;
  part(card, "optional").checked = !required;
  origins.set(card, origin);
  list.append(card);
  return card;
}

function redraw() {
  const cards = [...list.children];
  cards.forEach((card, position) => {
    clearFault(card);
    const { classes } = KINDS[part(card, "kind").value];
    const [field, label, hint] = ["classes", "label", "hint"].map((role) => part(card, role));
    card.querySelector("legend").textContent = `Question ${position + 1}`;
    label.htmlFor = field.id = position ? `classes-${position}` : "classes";
    field.setAttribute("aria-describedby", (hint.id = `${field.id}-hint`));
    field.parentElement.hidden = field.disabled = !classes;
    label.textContent = classes?.label ?? "";
    hint.textContent = classes?.hint ?? "";
    part(card, "up").hidden = !position;
    part(card, "remove").hidden = cards.length === 1;
  });
  byId("add-question").hidden = cards.length >= MOST;
}

function changed(focused) {
  list.dispatchEvent(new Event("input", { bubbles: true }));
  focused?.focus();
}

function setSimple(simple) {
  list.classList.toggle("simple", simple);
  byId("edit-question").hidden = !simple;
}

export function showQuestions(shown) {
  list.replaceChildren();
  shown.forEach(addCard);
  setSimple(isPlain(shown));
  changed();
}

export function pointOut(position, role, cause) {
  showFault(list.children[position], new Error(cause));
  part(list.children[position], role).focus();
}

list.addEventListener("input", redraw);
list.addEventListener("click", ({ target }) => {
  const card = target.closest("fieldset");
  if (target.dataset.part === "up") {
    card.previousElementSibling.before(card);
    changed(part(card, "name"));
  } else if (target.dataset.part === "remove") {
    card.remove();
    changed(byId("add-question"));
  }
});
byId("add-question").addEventListener("click", () => {
  setSimple(false);
  changed(part(addCard(BLANK), "name"));
});
byId("edit-question").addEventListener("click", () => {
  setSimple(false);
  part(list, "prompt").focus();
});
