// A chosen file's columns, and the roles that the manager gives them.

import { decision, forgetDecisions, readingOptions, showComparison } from "./comparison.js";
import { byId, counted, element, name, sentence } from "./dom.js";
import { forgetDoubts, isAsked, isSettled, reshapes, showDoubts, withAnswers } from "./doubts.js";
import { clearFault, showFault } from "./feedback.js";
import { readFields } from "./fields.js";
import { uploadAndWait } from "./jobs.js";

const ROLES = {
  id: "Id",
  text: "Text to label",
  field: "Text, shown apart",
  messages: "Chat",
  candidate: "One of two to compare",
  system: "What made that one",
  audio: "Audio address",
  feature: "Feature",
  image: "Picture",
  vector: "Vector",
  gold: "Known class (gold)",
  tags: "Tags",
  priority: "Priority",
  annotator: "Who answered",
  label: "What they answered",
  answers: "A column of answers",
  prediction: "A model's prediction",
  confidence: "The model's confidence",
  format: "Each text's format",
  extra: "Keep, but hide",
  ignore: "Leave out",
};
const GUESSES = {
  id: "is each item's id",
  text: "is the text to label",
  prediction: "is a model's prediction",
  extra: "would give the class away, and is to be hidden",
};
const CONTENT = ["text", "feature", "image", "field", "messages", "candidate", "audio"];
const EXAMPLE_LENGTH = 60;

/** Where the file is to be added to a project that exists. */
const project = byId("import")?.dataset.project;
const file = () => byId("file").files[0];
let roles = new Map();
/** The columns whose role is a guess. */
let guessed = [];
/** Resolves to the latest preview, or to null if the file could not be read. */
let reading = null;

function options() {
  const given = Object.entries(readFields(byId("options"))).filter(([, value]) => value || value === 0);
  const model = byId("model").value.trim();
  if (model && [...roles.values()].includes("prediction")) given.push(["model", model]);
  return withAnswers({ ...Object.fromEntries(given), roles: Object.fromEntries(roles), detect_all: true }, project ? readingOptions() : {});
}

function columnRow({ name: column, role, examples, question }, position) {
  const choices = Object.entries(ROLES).map(([value, text]) => new Option(text, value, false, value === role));
  const select = element("select", { id: `role-${position}`, "aria-label": `Use ${column} as` }, ...choices);
  select.addEventListener("change", () => giveRole(column, select.value));
  const shown = examples.map((example) => {
    const text = String(example);
    return name(text.length > EXAMPLE_LENGTH ? `${text.slice(0, EXAMPLE_LENGTH)}…` : text);
  });
  return element(
    "tr",
    {},
    element("th", { scope: "row" }, name(column)),
    element("td", {}, select, ...(question && question !== column ? [element("small", {}, " for ", name(question))] : [])),
    element("td", { class: "examples" }, ...shown),
  );
}

const hasContent = (preview) => preview.picture_count || preview.columns.some(({ role }) => CONTENT.includes(role));

/** Only the first preview of a file is guessed at. What gives the class away is hidden at any time. */
function newGuesses(preview) {
  const untouched = !roles.size;
  return Object.entries(preview.suggested_roles).filter(([column, role]) => !roles.has(column) && (untouched || role === "extra"));
}

function giveRole(column, role) {
  // The manager's choice takes the place of a guess at the same role.
  for (const other of guessed) {
    if (other !== column && role !== "extra" && roles.get(other) === role) roles.delete(other);
  }
  guessed = guessed.filter((other) => other !== column && roles.has(other));
  roles.set(column, role);
}

function forgetRoles() {
  roles = new Map();
  guessed = [];
}

function showGuesses() {
  const guesses = guessed.map((column) => `“${column}” ${GUESSES[roles.get(column)]}`);
  byId("preview-guesses").textContent = guesses.length ? `We guessed that ${new Intl.ListFormat("en").format(guesses)}. If not, change it below.` : "";
}

function show(preview) {
  const counts = [counted(preview.item_count, "item")];
  if (preview.picture_count) counts.push(counted(preview.picture_count, "picture"));
  if (preview.answer_count) {
    counts.push(`${counted(preview.answer_count, "answer")} from ${counted(preview.annotator_count, "annotator")}`);
  }
  if (preview.prediction_count) counts.push(counted(preview.prediction_count, "prediction"));
  byId("model-field").hidden = preview.models.length !== 1;
  byId("model").placeholder = preview.models[0] ?? "";
  // Gold, answers and predictions may be for the items that the project has.
  const visible = hasContent(preview) || preview.comparison?.items.new < preview.item_count;
  const advice = visible ? "" : " Annotators would see only an id. Choose “Text to label” for the column that they should read.";
  byId("preview-counts").textContent = `Found ${counts.join(", ")}.${advice}`;
  byId("preview-counts").className = `note ${visible ? "good" : "warn"}`;
  showDoubts(preview.doubts);
  const notes = preview.notes.filter((note) => !isAsked(note));
  byId("preview-notes").replaceChildren(...notes.map((note) => element("li", {}, sentence(note.replace(/`(.+?)`/g, "“$1”")))));
  showGuesses();
  const { id } = document.activeElement;
  if (project) showComparison(preview);
  byId("preview-columns").replaceChildren(...preview.columns.map(columnRow));
  byId("preview-columns").closest("table").hidden = !preview.columns.length;
  byId("preview").hidden = false;
  if (id) byId(id)?.focus({ preventScroll: true });
}

function read() {
  const place = byId("reading");
  place.replaceChildren();
  const mine = uploadAndWait(project ? `projects/${project}/previews` : "previews", file(), options(), place, "Reading the file").then(
    (preview) => {
      if (reading !== mine) return preview;
      const guesses = newGuesses(preview);
      if (!guesses.length) {
        show(preview);
        return preview;
      }
      for (const guess of guesses) roles.set(...guess);
      guessed.push(...guesses.map(([column]) => column));
      read();
      return reading;
    },
    (error) => {
      if (reading !== mine) return null;
      showFault(place, error);
      showDoubts(error.cause?.doubts ?? []);
      byId("preview-counts").textContent = "";
      // With the columns on the screen, the cause is more likely a role than the way it was read.
      byId("options").open ||= byId("preview").hidden && isSettled();
      return null;
    },
  );
  reading = mine;
}

byId("upload").addEventListener("change", ({ target }) => {
  clearFault(target.form);
  if (["model", "on_change"].includes(target.name)) return;
  if (target.id === "file") {
    if (project) forgetDecisions();
    forgetRoles();
    forgetDoubts();
    for (const field of byId("upload").querySelectorAll("#model, #options [name]")) field.value = "";
    byId("preview").hidden = true;
    byId("options").hidden = !file();
  }
  // Another header or sheet has other columns.
  if (["header-row", "sheet", "layout", "unnest"].includes(target.id)) {
    forgetRoles();
    forgetDoubts();
  }
  if (reshapes(target)) forgetRoles();
  if (file()) read();
  else reading = null;
});

// Undoing an import, on the same page, changes what the file is compared with.
document.addEventListener("refreshed", () => file() && read());

const dropZone = byId("file").closest(".drop");
for (const type of ["dragover", "dragleave", "drop"]) {
  dropZone.addEventListener(type, (event) => {
    event.preventDefault();
    dropZone.classList.toggle("over", type === "dragover");
    if (type !== "drop" || !event.dataTransfer.files.length) return;
    byId("file").files = event.dataTransfer.files;
    announceFile();
  });
}
// On a slow connection, a file can be chosen before this script has arrived.
if (file()) setTimeout(announceFile);

function announceFile() {
  byId("file").dispatchEvent(new Event("change", { bubbles: true }));
}

/** The file as it was last previewed. It throws if there is none, or it cannot be read. */
export async function chosenFile() {
  if (!reading) throw new Error("choose a file first");
  const preview = await reading;
  if (!preview) throw new Error("the file cannot be used as it is; see the message above");
  if (!isSettled()) throw new Error("answer the question about the file first");
  const given = options();
  return { file: file(), options: { ...given, ...(project ? { on_change: decision(preview) } : asShown(preview, given)) }, preview };
}

/** A question that is added later may have a column's name, and must not turn that column into gold. */
function asShown({ layout, columns }, given) {
  const kept = columns.filter(({ role }) => layout === "items" && ["extra", "tags", "priority"].includes(role));
  return { roles: { ...Object.fromEntries(kept.map(({ name: column, role }) => [column, role])), ...given.roles } };
}

export async function importInto(projectId, chosen, place) {
  const path = `projects/${projectId}/imports`;
  return outcome(await uploadAndWait(path, chosen.file, chosen.options, place, "Checking and adding the file"));
}

function outcome({ items, answers, predictions, gold_added: gold, updated, skipped }) {
  const told = (verb, counts) => {
    const some = Object.entries(counts).filter(([, count]) => count).map(([noun, count]) => counted(count, noun));
    return some.length ? `${verb} ${new Intl.ListFormat("en").format(some)}.` : "";
  };
  const onlyGold = updated?.items.changed === gold && Object.keys(updated.changed_fields).length === 1;
  const done = [
    told("Added", { item: items.added, answer: answers.added, prediction: predictions.added }),
    told("Updated", { item: !onlyGold && updated?.items.changed, answer: updated?.answers.changed, prediction: predictions.replaced }),
    told("Set the gold of", { item: gold }),
  ].filter(Boolean);
  const left = [
    told("Skipped the changes to", { item: skipped?.items.changed, answer: skipped?.answers.changed }),
    told("Already there:", { item: items.duplicates, answer: answers.duplicates, prediction: predictions.duplicates }),
  ].filter(Boolean);
  return [...(done.length ? done : ["Nothing was added."]), ...left].join(" ");
}
