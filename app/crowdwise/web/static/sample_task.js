// The task, with the file's first item, as an annotator will see it, before the project exists.

import { twinOf } from "./class_names.js";
import { byId, element } from "./dom.js";
import { toast } from "./feedback.js";
import { contentOf } from "./item_view.js";
import { isPlain } from "./question_editor.js";
import { QuestionForm } from "./question_form.js";

let shown = null;

function addressOf(picture) {
  const bytes = Uint8Array.from(atob(picture), (byte) => byte.charCodeAt(0));
  return URL.createObjectURL(new Blob([bytes], { type: "image/webp" }));
}

export async function showSample(preview) {
  const sample = (shown = preview?.sample);
  byId("sample-item").replaceChildren(sample ? "" : element("p", { class: "quiet" }, "The item will be here."));
  if (!sample) return;
  // Annotators are not told the systems.
  const candidates = sample.candidates?.map(({ text }) => ({ text }));
  const parts = await contentOf({ ...sample, candidates, image_url: sample.picture ? addressOf(sample.picture) : sample.image_url });
  if (shown === sample) byId("sample-item").replaceChildren(...parts);
}

/** The shown columns whose examples are all classes. */
function givingAway(preview, classes) {
  const isClass = (example) => typeof example === "string" && twinOf(example, classes) !== undefined;
  const visible = preview.columns.filter(({ role }) => ["text", "feature"].includes(role));
  return visible.filter(({ examples }) => examples.length && examples.every(isClass));
}

export function showSampleForm(preview, questions, descriptions, instructions) {
  const classes = questions.flatMap((each) => each.classes);
  const named = questions.map((each, position) => ({ ...each, name: each.name || `Question ${position + 1}` }));
  const onAnswer = () => toast("That would be one answer. Nothing is saved here.");
  byId("sample").hidden = !preview?.sample && isPlain(questions);
  byId("sample-form").replaceChildren(new QuestionForm(named, { descriptions, onAnswer, listName: "The buttons" }).root);
  byId("sample-instructions").textContent = instructions;
  const columns = preview ? givingAway(preview, classes).map((column) => `“${column.name}”`) : [];
  byId("sample-warning").textContent = columns.length
    ? `Annotators will see classes in ${new Intl.ListFormat("en").format(columns)}. If that gives the answer away, go back and hide it.`
    : "";
}
