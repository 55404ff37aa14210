// Draws the page. Whatever came from a user is set as text, never as markup.

export const CLASS_KEYS = [..."1234567890"];

const PICTURE_TIMEOUT_MS = 20_000;

export const byId = (id) => document.getElementById(id);

function element(tag, attributes, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

function showOnly(...ids) {
  for (const id of ["notice", "item", "problem", "task-controls", "onward"]) {
    byId(id).hidden = !ids.includes(id);
  }
}

function classButton(label, position) {
  const button = element("button", { value: label }, element("bdi", {}, label));
  const key = CLASS_KEYS[position];
  if (key) {
    button.setAttribute("aria-keyshortcuts", key);
    button.prepend(element("kbd", { "aria-hidden": "true" }, key));
  }
  return button;
}

function featureRow([name, value]) {
  const cell = value === null ? element("i", {}, "blank") : String(value);
  return element(
    "tr",
    {},
    element("th", { scope: "row", dir: "auto" }, name),
    element("td", { dir: "auto" }, cell),
  );
}

/** Waited for, so that no key press answers a picture that is not on the screen yet. */
export async function loadPicture(source) {
  if (!source) return null;
  const picture = element("img", { src: source, alt: "The picture to label" });
  const tooSlow = new Promise((_, reject) => setTimeout(reject, PICTURE_TIMEOUT_MS));
  return Promise.race([picture.decode(), tooSlow]).then(
    () => picture,
    () => element("p", { role: "alert" }, "This item's picture did not load. Please skip it."),
  );
}

function content({ id, text, features }, picture) {
  const rows = Object.entries(features ?? {}).map(featureRow);
  const parts = picture ? [picture] : [];
  if (text) parts.push(element("p", { class: "text", dir: "auto" }, text));
  if (rows.length) parts.push(element("table", {}, ...rows));
  // An id can give the class away, so it is shown only when there is nothing else.
  return parts.length ? parts : [element("p", { class: "text", dir: "auto" }, id)];
}

export function showAnnotator(me) {
  document.title = `${me.project_name} · crowdwise`;
  byId("project").textContent = me.project_name;
  const answers = `${me.answer_count} ${me.answer_count === 1 ? "answer" : "answers"}`;
  byId("tally").replaceChildren(element("bdi", {}, me.name), ` · ${answers} · earned ${me.earned}`);
  // Redrawing the same buttons would take the focus from someone who tabbed to one.
  const drawn = [...byId("classes").children].map((button) => button.value);
  if (JSON.stringify(drawn) !== JSON.stringify(me.classes)) {
    byId("classes").replaceChildren(...me.classes.map(classButton));
  }
}

export function showTask(task, picture) {
  byId("item").replaceChildren(...content(task.item, picture));
  byId("price").textContent = `This answer pays ${task.price}`;
  showOnly("item", "task-controls");
  scrollTo(0, 0);
}

export function showNotice(title, text, onward) {
  byId("notice-title").textContent = title;
  byId("notice-text").textContent = text;
  byId("onward").textContent = onward ?? "";
  showOnly("notice", onward && "onward");
}

/** The item stays. With `onward`, that button takes the place of the classes. */
export function showProblem(text, onward) {
  byId("problem").textContent = text;
  byId("onward").textContent = onward ?? "";
  showOnly("item", "problem", onward ? "onward" : "task-controls");
}

export function showBusy(busy) {
  byId("controls").setAttribute("aria-busy", busy);
}
