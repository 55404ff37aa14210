// A chosen file beside what the project has, and what the manager wants done about the differences.

import { byId, counted, element, name } from "./dom.js";

const FIELDS = { image_url: "picture address", audio_url: "audio address", text_format: "text format", extra: "hidden columns" };
const list = new Intl.ListFormat("en");

/** The class for each label that is none of the project's, or NO_ANSWER. */
const classNames = new Map();
/** No class is blank. */
const NO_ANSWER = " ";
let decided = false;

const choice = () => byId("comparison").querySelector("[name=on_change]:checked")?.value;

export const readingOptions = () => ({
  match_content: byId("match-content").checked,
  class_names: Object.fromEntries([...classNames].filter(([, each]) => each !== NO_ANSWER)),
  no_answer: [...classNames.keys()].filter((label) => classNames.get(label) === NO_ANSWER),
});

/** It throws until the manager has said all that the file needs. */
export function decision({ comparison, unknown_labels: unknown }) {
  if (unknown.length) throw new Error(`say which class “${unknown[0]}” stands for, or add it under Settings`);
  if (!comparison.changes.length) return "skip";
  if (!choice()) throw new Error("choose whether to update what has changed, or skip it");
  return choice();
}

export function forgetDecisions() {
  classNames.clear();
  decided = byId("match-content").checked = false;
}

function tally(title, { new: added, same, changed }) {
  const parts = [`${added.toLocaleString("en")} new`, `${same.toLocaleString("en")} the same`, `${changed.toLocaleString("en")} changed`];
  return added + same + changed ? `${title}: ${parts.join(", ")}.` : "";
}

function changeRow({ item_id: id, field, annotator, old, new: now }) {
  const what = annotator === null ? [name(FIELDS[field] ?? field.replace(/^(extra|features)\./, ""))] : ["answer of ", name(annotator)];
  const cell = (label, text) => element("td", { "data-label": label }, text ? name(text) : element("i", {}, "none"));
  return element("tr", {}, element("th", { scope: "row" }, name(id)), element("td", {}, ...what), cell("In the project", old), cell("In the file", now));
}

function labelField(label, position) {
  const classes = JSON.parse(byId("unknown-labels").dataset.choices);
  const choices = [...classes, NO_ANSWER].map((each) => new Option(each === NO_ANSWER ? "(no answer)" : each, each, false, each === classNames.get(label)));
  const select = element("select", { id: `label-${position}` }, new Option("Choose a class", ""), ...choices);
  select.addEventListener("change", () => (select.value ? classNames.set(label, select.value) : classNames.delete(label)));
  const caption = element("label", { for: select.id }, "“", name(label), "” in the file stands for");
  return element("div", { class: "field" }, caption, select);
}

export function showComparison({ comparison, known_content: knownContent, unknown_labels: unknown }) {
  const { items, answers, changes, changed_fields: fields, overwritten } = comparison;
  byId("tallies").textContent = `${tally("Items", items)} ${tally("Answers", answers)}`.trim();
  byId("match-content").closest("label").hidden = !knownContent;
  byId("unknown-labels").replaceChildren(...[...classNames.keys(), ...unknown].sort().map(labelField));
  byId("changes").hidden = !changes.length;
  const kinds = Object.entries(fields).map(([field, count]) => `the ${FIELDS[field] ?? field} of ${counted(count, "item")}`);
  if (answers.changed) kinds.push(counted(answers.changed, "answer"));
  const lost = overwritten ? ` Undoing the import does not put back the earlier values of ${counted(overwritten, "item")}.` : "";
  byId("changed").textContent = `An update changes ${list.format(kinds)}.${lost}`;
  byId("change-rows").replaceChildren(...changes.map(changeRow));
  // Filling in what the project lacks needs no thought. Anything else has no default.
  if (!decided) {
    byId("skip-changes").checked = false;
    byId("update-changes").checked = !overwritten && !answers.changed;
  }
}

byId("changes")?.addEventListener("change", () => (decided = true));
