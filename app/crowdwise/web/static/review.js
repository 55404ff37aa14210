// The review queue, for a manager or for an annotator who is a reviewer.

import { call, useToken } from "./api.js";
import * as desk from "./desk.js";
import { byId, counted, element, name } from "./dom.js";
import { contentOf } from "./item_view.js";
import { load, retry, save } from "./persistence.js";
import { takeFragment } from "./tab_memory.js";

const REASONS = { flagged: "Flagged", skipped: "Everyone skipped it", disputed: "People disagree" };
const LONGEST_PAGE = 1000;

const managed = byId("managed")?.dataset.project;
const putOff = new Set();
let path;
let item;
/** The latest decision and its item, which Undo brings back. */
let last;

async function showProject() {
  const project = await call("GET", managed ? `projects/${managed}` : "me");
  path = `projects/${managed ?? project.project_id}`;
  if (!managed) {
    byId("project").textContent = project.project_name;
    byId("tally").replaceChildren(name(project.name), " · reviewing");
  }
  desk.showGuide(project);
}

function evidenceOf({ reasons, label, confidence, answers, flags }) {
  const why = element("p", { class: "actions" }, ...reasons.map((reason) => element("span", { class: "badge warn" }, REASONS[reason])));
  if (label !== null) {
    why.append(element("span", { class: "quiet" }, "Its label now is “", name(label), `”, at ${Math.round(100 * confidence)}%.`));
  }
  const comments = flags.map((flag) =>
    element("p", { class: "note warn" }, element("b", {}, name(flag.annotator)), ": ", element("bdi", { class: "text" }, flag.comment)),
  );
  const votes = answers.map((vote) => element("li", {}, name(vote.annotator), " ", element("b", {}, name(vote.label))));
  return [why, ...comments, ...(votes.length ? [element("ul", { class: "votes", "aria-label": "Answers" }, ...votes)] : [])];
}

async function showNext() {
  if (!path) await showProject();
  const queue = await call("GET", `${path}/review?limit=${Math.min(putOff.size + 1, LONGEST_PAGE)}`);
  const undo = last && "undo";
  item = queue.results.find(({ id }) => !putOff.has(id));
  if (item) {
    const details = { aside: `${queue.total.toLocaleString("en")} in the queue`, evidence: evidenceOf(item) };
    desk.showItem(await contentOf(item), [undo, "later", managed && "withdraw"], details);
  } else if (queue.total) {
    desk.showNotice("End of the queue", `You left ${counted(queue.total, "item")} for later.`, ["restart", undo]);
  } else {
    const text = "Items come here when people disagree on them, flag them, or all skip them.";
    desk.showNotice("Nothing to review", text, ["restart", undo]);
  }
}

async function showLast() {
  item = last.item;
  const banner = ["You decided “", name(last.label), "”. Choose again, or keep it."];
  desk.showItem(await contentOf(item), ["keep"], { banner, earlier: last.label, evidence: evidenceOf(item) });
}

function choose(label) {
  const send = async () => {
    await call("POST", `${path}/review`, { item_id: item.id, label });
    last = { item, label };
  };
  save(`Your decision “${label}”`, send, showNext);
}

const afresh = () => load(() => showProject().then(showNext));
desk.listen({
  choose,
  retry,
  onward: afresh,
  keep: () => load(showNext),
  undo: () => load(showLast),
  withdraw: () => save("The withdrawal", () => call("POST", `${path}/withdrawals`, { item_ids: [item.id] }), showNext),
  later() {
    putOff.add(item.id);
    load(showNext);
  },
  restart() {
    putOff.clear();
    afresh();
  },
});

const token = managed ? null : takeFragment("token");
useToken(token);
if (managed || token) afresh();
else desk.showNotice("Open your invite link", "The whole link, as you were sent it, signs you in.");
