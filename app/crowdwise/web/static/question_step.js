// The wizard's second step: what annotators are asked, from a template or from the file.

import { isAmong, twinOf } from "./class_names.js";
import { byId, element, name } from "./dom.js";
import { readFields } from "./fields.js";
import { isPlain, pointOut, questions, showQuestions } from "./question_editor.js";
import { KINDS } from "./question_kinds.js";
import { heirOf, merged, proposedBy, renamedColumns } from "./question_proposals.js";
import { TEMPLATES } from "./question_templates.js";
import { showSample, showSampleForm } from "./sample_task.js";

const [USUAL] = TEMPLATES.keys();
const FROM_FILE = "What the file seems to be for";
const templates = byId("template");
/** Each template as it was left, so that trying another loses nothing. */
const drafts = new Map([...TEMPLATES, [USUAL, proposedBy(null)]]);
let template = USUAL;
let preview = null;

const descriptions = () => readFields(byId("descriptions")).class_descriptions ?? {};

function offerDescriptions() {
  const typed = new Map(Object.entries(descriptions()));
  const fields = [...new Set(questions().flatMap(({ classes }) => classes))].map((label) => {
    const field = element("input", { name: "class_descriptions", "data-key": label, maxlength: 2000 });
    field.value = typed.get(label) ?? "";
    return element("label", { class: "field" }, name(label), field);
  });
  byId("descriptions").replaceChildren(...fields);
  byId("descriptions").parentElement.hidden = !questions().some(({ kind }) => KINDS[kind].classes);
}

function turnTo(title) {
  templates.replaceChildren(...[...drafts.keys()].map((each) => new Option(each, each)));
  templates.value = template = title;
  showQuestions(drafts.get(title));
}

/** `next` is a file's preview, or null. */
export function startFrom(next) {
  const [before, after] = [preview, next].map(proposedBy);
  const home = isPlain(after) ? USUAL : FROM_FILE;
  preview = next;
  drafts.set(template, questions());
  if (JSON.stringify(before) !== JSON.stringify(after)) {
    const usual = (proposed) => (isPlain(proposed) ? proposed : proposedBy(null));
    drafts.set(USUAL, merged(drafts.get(USUAL), usual(before), usual(after)));
    if (home === FROM_FILE) drafts.set(FROM_FILE, merged(drafts.get(FROM_FILE) ?? [], before, after));
    else drafts.delete(FROM_FILE);
    template = home;
  }
  showSample(preview);
  turnTo(template);
}

/** [the field at fault, the cause], or nothing. */
function faultOf(question, earlier, inFile) {
  const { classes: listed, kind } = question;
  const { classes: wanted, compares } = KINDS[kind];
  const twins = listed.map((label, position) => [twinOf(label, listed.slice(0, position)), label]);
  // A file that uses both cannot be imported without both.
  const [first, twice] = twins.find((pair) => pair[0] && (isAmong(pair[0], [pair[1]]) || !pair.every((label) => isAmong(label, inFile)))) ?? [];
  const missing = inFile.find((label) => !isAmong(label, listed));
  if (!question.name) return ["name", "give it a name"];
  if (earlier.some((each) => each.name === question.name)) return ["name", "another question has this name"];
  if (compares && preview?.sample && !preview.sample.candidates) {
    return ["kind", "the file has no two texts to compare; go back, and use two columns as “One of two to compare”"];
  }
  if (!wanted) return null;
  if (listed.length < wanted.fewest) return ["classes", `list at least ${wanted.fewest > 1 ? "two classes" : "one"}, one on each line`];
  if (twice) return ["classes", `the class “${first}” is listed twice${twice === first ? "" : `, the second time as “${twice}”`}`];
  if (missing) return ["classes", `the file uses the class “${missing}”, so list it too; you can rename or merge it later`];
  const joined = wanted.separator && listed.find((label) => label.includes(wanted.separator));
  return joined && ["classes", `“${joined}” has a “${wanted.separator}”, which tables need to keep tags apart`];
}

/** Whether all is well. If not, the first fault is pointed out. */
export function checkQuestions() {
  const asked = questions();
  return asked.every((question, position) => {
    const inFile = proposedBy(preview).filter((each) => heirOf(each, asked) === question).flatMap(({ classes }) => classes);
    const [field, cause] = faultOf(question, asked.slice(0, position), inFile) || [];
    const which = isPlain(asked) ? "" : `question ${position + 1}${question.name && `, “${question.name}”`}: `;
    if (cause) pointOut(position, field, which + cause);
    return !cause;
  });
}

/** As a new project takes them. */
export function asking() {
  const asked = questions().map(({ origin, ...question }) => question);
  return isPlain(asked) ? { classes: asked[0].classes } : { questions: asked };
}

export const importOptions = () => ({ questions: renamedColumns(preview, questions()) });

templates.addEventListener("change", () => {
  drafts.set(template, questions());
  turnTo(templates.value);
});
byId("questions").addEventListener("input", offerDescriptions);
byId("task").addEventListener("input", ({ target }) => {
  if (!target.closest("#sample")) showSampleForm(preview, questions(), descriptions(), byId("instructions").value);
});
turnTo(USUAL);
