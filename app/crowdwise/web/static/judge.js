// Judging blind for an audit or a certificate, as a manager or as the annotator who was asked to.

import { call, hideItemIds, useToken } from "./api.js";
import * as desk from "./desk.js";
import { byId, name } from "./dom.js";
import { contentOf } from "./item_view.js";
import { after, load, retry, save } from "./persistence.js";
import { takeFragment } from "./tab_memory.js";

const WORDS = {
  audit: { doing: "auditing", none: "No audit for you", ended: "The audit is finished", of: "of" },
  certificate: { doing: "judging", none: "Nothing for you to judge", ended: "The judging is finished", of: "of about" },
};
/** A manager's page also names the project, the audit's or certificate's id, and where to go on. */
const { kind, project: managed, key, then } = byId("judging").dataset;
const words = WORDS[kind];
let path;
let item;
/** The latest judgement and its item, which Undo brings back. */
let last;

/** Loads the project each time, since its classes may have changed. */
async function showNext() {
  const project = await call("GET", managed ? `projects/${managed}` : "me");
  const id = key ?? project[`${kind}_id`];
  if (!managed) {
    byId("project").textContent = project.project_name;
    byId("tally").replaceChildren(name(project.name), ` · ${words.doing}`);
    if (!id && !path) return desk.showNotice(words.none, "A manager has to ask you first.");
  }
  if (id) path = `projects/${managed ?? project.project_id}/${kind}s/${id}`;
  const progress = await call("GET", `${path}/next`);
  desk.showGuide({ ...project, questions: project.questions.filter((each) => each.name === progress.question) });
  item = progress.item;
  if (progress.retry_after) {
    desk.showNotice("Choosing the next items", "This page carries on by itself.");
    return after(progress.retry_after, () => load(showNext));
  }
  if (!item) return managed ? location.assign(then) : desk.showNotice(words.ended, "Thank you.");
  const pay = Number(progress.price) ? ` · pays ${progress.price}` : "";
  const aside = `${progress.answered + 1} ${words.of} ${progress.size}${pay}`;
  desk.showItem(item, await contentOf(item), [last && "undo", "unsure"], { aside });
}

async function showLast() {
  item = last.item;
  desk.showItem(item, await contentOf(item), ["keep", "unsure"], { banner: ["Choose again, or keep it."], earlier: last.values });
}

/** There is one question, and no value for someone who cannot tell. */
function answer(values) {
  const send = async () => {
    await call("POST", `${path}/answers`, { item_id: item.id, label: Object.values(values)[0] ?? null });
    last = { item, values };
  };
  save("Your answer", send, showNext);
}

desk.listen({
  answer,
  retry,
  onward: () => load(showNext),
  keep: () => load(showNext),
  undo: () => load(showLast),
  unsure: () => answer({}),
});

const token = managed ? null : takeFragment("token");
useToken(token);
hideItemIds();
if (managed || token) load(showNext);
else desk.showNotice("Open your invite link", "The whole link, as you were sent it, signs you in.");
