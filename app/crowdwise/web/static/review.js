// The review queue, for a manager or for an annotator who is a reviewer.

import { call, root, useToken } from "./api.js";
import * as desk from "./desk.js";
import { byId, counted, element, name } from "./dom.js";
import { contentOf } from "./item_view.js";
import { load, retry, save } from "./persistence.js";
import { aggregated, inWords, USUAL_NAME } from "./question_kinds.js";
import { takeFragment } from "./tab_memory.js";

const REASONS = { flagged: "Flagged", skipped: "Everyone skipped it" };
const LONGEST_PAGE = 1000;

const managed = byId("managed")?.dataset.project;
const quick = "quick" in (byId("managed")?.dataset ?? {});
const putOff = new Set();
let path;
let questions;
let item;
/** What was done, as functions that undo it. The latest is last. */
const undoes = [];

async function showProject() {
  const project = await call("GET", managed ? `projects/${managed}` : "me");
  path = `projects/${managed ?? project.project_id}`;
  if (!managed) {
    byId("project").textContent = project.project_name;
    byId("tally").replaceChildren(name(project.name), " · reviewing");
  }
  questions = project.questions;
  // Where only free text is asked for, there is nothing to decide.
  desk.showGuide({ ...project, questions: aggregated(questions) });
}

const percent = (share) => `${Math.round(100 * share)}%`;

/** By question. A project that was made with classes has its one label apart. */
const labelsOf = ({ labels, label, confidence }) => Object.entries(labels ?? { [USUAL_NAME]: { label, confidence } }).filter(([, each]) => each.label !== null);

function presentLabels(shown) {
  return labelsOf(shown).map(([asked, { label, confidence }]) => {
    const words = inWords(questions.filter((each) => each.name === asked), { [asked]: label });
    const subject = questions.length > 1 ? [name(asked)] : ["Its label"];
    return element("span", { class: "quiet" }, ...subject, " now is “", name(words), `”, at ${percent(confidence)}.`);
  });
}

const said = (values) => element("b", {}, name(inWords(questions, values)));

function evidenceOf(shown) {
  const { id, reasons, unchecked, overruled, overruled_because: because, answers, predictions, flags } = shown;
  const disputed = overruled ? "Overruled" : unchecked ? "No person has checked it" : "People disagree";
  const badges = reasons.map((reason) => element("span", { class: "badge warn" }, REASONS[reason] ?? disputed));
  if (!reasons.length) badges.push(element("span", { class: "badge warn" }, "Answered too quickly"));
  const why = element("p", { class: "actions" }, ...badges, ...presentLabels(shown));
  if (managed) {
    const href = new URL(`${path}/item?${new URLSearchParams({ id })}`, root);
    why.append(element("a", { href }, "Open the item"));
  }
  const comments = flags.map((flag) =>
    element("p", { class: "note warn" }, element("b", {}, name(flag.annotator)), ": ", element("bdi", { class: "text" }, flag.comment)),
  );
  const votes = answers.map((vote) => element("li", {}, name(vote.annotator), " ", said(vote.values ?? { [USUAL_NAME]: vote.label }), vote.too_quick ? " (too quick)" : ""));
  const predicted = predictions.map((each) =>
    element("li", {}, name(each.model), " predicts ", said({ [each.question ?? aggregated(questions)[0].name]: each.label }), each.confidence === null ? "" : ` at ${percent(each.confidence)}`),
  );
  const list = (title, entries) => (entries.length ? [element("ul", { class: "votes", "aria-label": title }, ...entries)] : []);
  const explained = overruled ? [element("p", { class: "note" }, because)] : [];
  return [why, ...explained, ...comments, ...list("Answers", votes), ...list("Predictions", predicted)];
}

/** `back` is an item that Undo has returned to the queue. */
async function showNext(back) {
  await showProject();
  const queue = await call("GET", `${path}/${quick ? "review/too-quick" : "review"}?limit=${Math.min(putOff.size + 1, LONGEST_PAGE)}`);
  const undo = undoes.length && "undo";
  item = back ?? queue.results.find(({ id }) => !putOff.has(id));
  if (item) {
    const proposed = Object.fromEntries(labelsOf(item).map(([asked, { label }]) => [asked, label]));
    const details = { proposed, aside: `${queue.total.toLocaleString("en")} in the queue`, evidence: evidenceOf(item) };
    desk.showItem(item, await contentOf(item), [undo, "later", managed && "withdraw"], details);
  } else if (queue.total) {
    desk.showNotice("End of the queue", `You left ${counted(queue.total, "item")} for later.`, ["restart", undo]);
  } else {
    const text = "Items come here when people disagree on them, flag them or all skip them, or when a model's label is in doubt.";
    desk.showNotice("Nothing to review", quick ? "No item rests only on answers that were too quick." : text, ["restart", undo]);
  }
}

async function showDecided(decided, values) {
  item = decided;
  const banner = ["You decided", ...desk.quoted(values), ". Choose again, or keep it."];
  desk.showItem(item, await contentOf(item), ["keep"], { banner, earlier: values, evidence: evidenceOf(item) });
}

function answer(values) {
  const decided = item;
  const send = async () => {
    await call("POST", `${path}/review`, { item_id: decided.id, values });
    // A decision is not taken back but shown again, so it stays the latest step.
    undoes.push(() => load(() => showDecided(decided, values)));
  };
  save(`Your decision${desk.quotedText(values)}`, send, showNext);
}

function withdraw() {
  const gone = item;
  const send = (withdrawn) => call("POST", `${path}/withdrawals`, { item_ids: [gone.id], withdrawn });
  const undo = () => save("The item's return", () => send(false).then(() => undoes.pop()), () => showNext(gone));
  save("The withdrawal", () => send(true).then(() => undoes.push(undo)), showNext);
}

function later() {
  const left = item;
  putOff.add(left.id);
  undoes.push(() => {
    undoes.pop();
    putOff.delete(left.id);
    load(() => showNext(left));
  });
  load(showNext);
}

const afresh = () => load(showNext);
desk.listen({
  answer,
  retry,
  onward: afresh,
  keep: afresh,
  undo: () => undoes.at(-1)(),
  withdraw,
  later,
  restart() {
    putOff.clear();
    afresh();
  },
});

const token = managed ? null : takeFragment("token");
useToken(token);
if (managed || token) afresh();
else desk.showNotice("Open your invite link", "The whole link, as you were sent it, signs you in.");
