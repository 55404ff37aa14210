// From a file to invite links. Nothing is created before the last step.

import { call, once, root } from "./api.js";
import { byId, counted } from "./dom.js";
import { onSubmit } from "./feedback.js";
import { amount, readFields } from "./fields.js";
import { chosenFile, importInto } from "./preview.js";
import { questions } from "./question_editor.js";
import { aggregated, KINDS } from "./question_kinds.js";
import { asking, checkQuestions, importOptions, startFrom } from "./question_step.js";
import { copy, copyRow } from "./secrets.js";

const steps = [...document.querySelectorAll("[data-step]")];
let step = 0;
let chosen = null;
/** What exists already, so that a second try after a failure makes nothing twice. */
const nothingMade = () => ({ project: null, imported: false, links: new Map(), asked: new Set(), key: once() });
let made = nothingMade();

function show(to, { focus = true } = {}) {
  step = to;
  steps.forEach((section, position) => (section.hidden = position !== step));
  [...byId("steps").children].forEach((mark, position) => {
    mark.ariaCurrent = position === step ? "step" : null;
    mark.classList.toggle("passed", position < step);
  });
  if (focus) steps[step].querySelector("h2").focus();
}

/** Each step is an entry in the history, so that the browser's Back is the form's. */
function go(to) {
  history.pushState(to, "");
  show(to);
}

addEventListener("popstate", ({ state }) => {
  // Only Continue leads forward, since it checks the step. The links are the end.
  if ((state ?? 0) < step && step < 4) show(state ?? 0);
  else history.replaceState(step, "");
});

/** A ranking needs a pair, and a proof needs labels. */
function offerGoals() {
  const possible = { ranking: questions().some(({ kind }) => KINDS[kind].compares), prove: aggregated(questions()).length > 0 };
  for (const option of byId("goal").options) option.hidden = option.disabled = possible[option.value] === false;
  if (byId("goal").selectedOptions[0].disabled) byId("goal").selectedIndex = 0;
  byId("goal").dispatchEvent(new Event("change", { bubbles: true }));
}

function addPerson() {
  const row = byId("person").content.firstElementChild.cloneNode(true);
  const before = byId("people").lastElementChild;
  for (const pay of ["[name=price]", "[name=hourly_rate]"]) row.querySelector(pay).value = before?.querySelector(pay).value ?? "";
  byId("people").append(row);
  return row;
}

const people = () => [...byId("people").children].map(readFields).filter((person) => person.name.trim());

function showReach() {
  const prices = people().map((person) => Number(person.price)).filter(Boolean);
  const mean = prices.reduce((sum, price) => sum + price, 0) / prices.length;
  const answers = Math.floor(Number(amount(byId("budget").value)) / mean + 1e-9);
  const each = chosen ? `, or ${(answers / chosen.preview.item_count).toFixed(1)} for each item` : "";
  // What an hour buys is not known until people have been timed.
  const known = prices.length && people().every((person) => person.hourly_rate === null);
  byId("reach").textContent = known ? `The budget buys about ${counted(answers, "answer")}${each}.` : "";
}

function checkPeople() {
  const names = people().map((person) => person.name.trim());
  const twice = names.find((each, position) => names.indexOf(each) !== position);
  const unpriced = people().find((person) => person.price === null && person.hourly_rate === null);
  if (twice) throw new Error(`“${twice}” is listed twice`);
  if (unpriced) throw new Error(`give “${unpriced.name}” a price, which may be 0, or an hourly rate`);
}

const settings = () => ({ ...readFields(byId("task")), ...readFields(byId("money")), min_human_answers: Number(byId("all-seen").checked) });

async function saveProject() {
  made.project = await call("POST", "projects", { ...settings(), ...asking() }, made.key);
  // It may be an earlier try's, from before the settings were changed.
  return call("PATCH", `projects/${made.project.id}`, settings());
}

async function hired(path, wanted, cursor = 0) {
  const { results, next_cursor: next } = await call("GET", `${path}?limit=1000&cursor=${cursor}`);
  return results.find((each) => each.name === wanted && !each.imported) ?? (next && hired(path, wanted, next));
}

/** If an earlier try added them and its reply was lost, so was their link, and they get a new one. */
async function invite(person) {
  const path = `projects/${made.project.id}/annotators`;
  const known = made.asked.has(person.name) && (await hired(path, person.name));
  made.asked.add(person.name);
  if (!known) return call("POST", path, person);
  await call("PATCH", `${path}/${known.id}`, person);
  return call("POST", `${path}/${known.id}/token`);
}

/** An earlier try may have been for other questions or another file. Nobody has a link to its project yet. */
async function discardOutdated() {
  const task = JSON.stringify(asking());
  if (made.task && (made.task !== task || made.preview !== chosen?.preview)) {
    // Its reply may have been lost, and the key finds it.
    const { id } = made.project ?? (await call("POST", "projects", { ...settings(), ...asking() }, made.key));
    await call("DELETE", `projects/${id}`).catch((error) => (error.status === 404 ? null : Promise.reject(error)));
    made = nothingMade();
  }
  Object.assign(made, { task, preview: chosen?.preview });
}

async function create() {
  checkPeople();
  await discardOutdated();
  made.project = await saveProject();
  if (chosen && !made.imported) {
    await importInto(made.project.id, { ...chosen, options: { ...chosen.options, ...importOptions() } }, byId("team"));
    made.imported = true;
  }
  for (const person of people().filter((each) => !made.links.has(each.name))) {
    made.links.set(person.name, (await invite(person)).invite_url);
  }
  byId("links").replaceChildren(...[...made.links].map((link) => copyRow(...link)));
  byId("send").hidden = !made.links.size;
  byId("copy-all").hidden = made.links.size < 2;
  byId("open").href = new URL(`projects/${made.project.id}`, root);
  go(4);
}

const nameFrom = (choice) => choice?.file.name.replace(/\.\w+$/, "") ?? "";

/** What an earlier file filled in goes with it. What the manager typed stays. */
function choose(next) {
  if (["", nameFrom(chosen)].includes(byId("name").value)) byId("name").value = nameFrom(next);
  chosen = next;
  startFrom(chosen?.preview ?? null);
  go(1);
}

onSubmit(byId("data"), async () => choose(await chosenFile()));
onSubmit(byId("task"), () => {
  if (!checkQuestions()) return;
  offerGoals();
  go(2);
});
onSubmit(byId("money"), () => {
  showReach();
  go(3);
});
onSubmit(byId("team"), create);

byId("no-file").addEventListener("click", () => choose(null));
byId("people").addEventListener("input", showReach);
byId("another").addEventListener("click", () => addPerson().querySelector("input").focus());
byId("copy-all").addEventListener("click", ({ target }) =>
  copy([...made.links].map((link) => link.join("\t")).join("\n"), target),
);
for (const back of document.querySelectorAll("[data-back]")) back.addEventListener("click", () => history.back());
addEventListener("beforeunload", (event) => step > 0 && step < 4 && event.preventDefault());

addPerson();
addPerson();
history.replaceState(0, "");
show(0, { focus: false });
