// Runs the forms of the managers' pages, from their attributes:
//   data-call     "METHOD path". The fields are the body, but for one named in the path: {class}
//                 A PATCH has only the fields that were edited
//   data-body     more of the body, as JSON. A DELETE sends it as its query
//   data-upload   in place of data-call, the path to send the form's file to
//   data-confirm  a question to ask first
//   data-naming   a list whose chosen entry heads that question
//   data-reveal   the reply's field that holds a secret, shown under data-title
//   data-wait     what to say while the job that the call starts is followed to its end
//   data-done     what to say afterwards, with fields of the reply: {changed}
//   data-repeated what to say instead if the reply is `repeated`; the form needs an id
//   data-then     the page to go to afterwards; without it, this one is refreshed

import { call, once, pathStep, request, root } from "./api.js";
import "./class_names.js";
import { byId } from "./dom.js";
import { attempt, showFault, toast } from "./feedback.js";
import { editedFields, markSaved, readFields, valuesOf } from "./fields.js";
import "./goal.js";
import { follow, uploadAndWait } from "./jobs.js";
import { fetchPage, keepLive, refresh } from "./refresh.js";
import "./model_trial.js";
import { explain } from "./refusals.js";
import { reveal } from "./secrets.js";
import { recall, remember } from "./tab_memory.js";

/** Only what was edited, so that an older tab does not put back what has been changed since. */
async function changesIn(form) {
  const edited = editedFields(form);
  const objects = new Set(edited.filter((field) => "key" in field.dataset).map((field) => field.name));
  if (!objects.size) return valuesOf(edited);
  // The API replaces an object whole, so the rest of it is taken from the page as it is now.
  const present = (await fetchPage()).getElementById(form.id) ?? form;
  return valuesOf([...[...present.elements].filter((field) => objects.has(field.name)), ...edited]);
}

/** Each form's header for what it holds, until that is saved or edited. */
const tries = new WeakMap();
document.addEventListener("input", ({ target }) => tries.delete(target.form));

async function send(form) {
  if (!tries.has(form)) tries.set(form, once());
  const { upload, call: route, body } = form.dataset;
  if (upload) return uploadAndWait(upload, form.elements.file.files[0], null, form, "Checking and adding the file", tries.get(form));
  const [method, pattern] = route.split(" ");
  const fields = { ...(method === "PATCH" ? await changesIn(form) : readFields(form)), ...JSON.parse(body ?? "{}") };
  const path = pattern.replace(/{(\w+)}/, (_, field) => {
    delete fields[field];
    return pathStep(readFields(form)[field]);
  });
  if (method !== "DELETE") return call(method, path, fields, tries.get(form));
  const query = String(new URLSearchParams(JSON.parse(body ?? "{}")));
  return call(method, query ? path + (path.includes("?") ? "&" : "?") + query : path, undefined, tries.get(form));
}

async function submit(form) {
  const { confirm: question, naming, reveal: secret, title, wait, done, repeated, then } = form.dataset;
  const chosen = naming && form.elements[naming].selectedOptions[0].text;
  if (question && !confirm(chosen ? `${chosen}. ${question}` : question)) return;
  const reply = await (wait ? follow(() => send(form), form, wait) : send(form));
  tries.delete(form);
  const isRepeat = repeated && reply.repeated;
  const outcome = (isRepeat ? repeated : done)?.replace(/{(\w+)}/g, (_, field) => reply[field].toLocaleString("en"));
  if (then) {
    remember("news", outcome ?? null);
    return location.assign(new URL(then, root));
  }
  markSaved(form);
  // The change is made, so a secret must be shown even if the page cannot be redrawn.
  await refresh(form).catch(() => {});
  if (secret) reveal(title, reply[secret]);
  if (isRepeat) {
    byId("toast").replaceChildren();
    showFault(byId(form.id), new Error(outcome));
  } else if (outcome) {
    toast(outcome);
  }
}

document.addEventListener("submit", (event) => {
  const form = event.target;
  if (!form.matches("[data-call], [data-upload]")) return;
  event.preventDefault();
  attempt(form, () => submit(form));
});

// Someone known is offered under the name that they have elsewhere.
document.addEventListener("change", ({ target }) => {
  const called = target.name === "same_as" && target.form.querySelector("[data-called]");
  if (called) called.value = target.selectedOptions[0].dataset.name ?? "";
});

// For a file that the server may refuse to make: a plain link would lead to the refusal's JSON.
document.addEventListener("click", async (event) => {
  const link = event.target.closest("a[data-refusable]");
  if (!link) return;
  event.preventDefault();
  try {
    await request(link.href, { signal: null }, (reply) => reply.body.cancel());
    location.assign(link.href);
  } catch (error) {
    toast(explain(error), "bad");
  }
});

if (byId("live")) setTimeout(keepLive, 1000);

// Left by the page before this one.
const news = recall("news");
if (news) toast(news);
remember("news", null);
