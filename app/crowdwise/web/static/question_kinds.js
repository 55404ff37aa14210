// All that the pages know of each kind of question.
//
//   title        its name in the wizard
//   classes      what a manager lists for it, if anything: a `label`, a `hint`, the `fewest`, and a `separator` that none may hold
//   atOnce       one press is a whole value, so a lone question needs no Submit
//   aggregated   items get a label for it, which can be reviewed, judged and made gold
//   compares     it is about the item's two candidates
//   prompt       for a question of this kind that a file proposes, if it needs one
//   missing      what to do, for someone who gave no value
//   fault        why a value cannot be sent, if it cannot
//   words        a value, for a sentence
//   control      (question, settings, give) → { nodes, field, show(value), press(event, key), hasFilter }
//                It calls give(value, whole), where `whole` moves on. `show` returns what it could show.

import { ClassPicker, DIGITS, keyed } from "./class_picker.js";
import { element, name } from "./dom.js";

const LONGEST_TEXT = 20_000;
const NO_TAGS = "None of these";
const SIDES = [
  { value: "a", text: "A is better", keys: ["A", "ArrowLeft"] },
  { value: "tie", text: "Tie", keys: ["T", "="] },
  { value: "b", text: "B is better", keys: ["B", "ArrowRight"] },
];

const controlOf = (picker, show) => ({ nodes: picker.nodes, field: picker.field, hasFilter: picker.hasFilter, press: picker.press.bind(picker), show });

function oneOf(options, settings, give) {
  const picker = new ClassPicker(options, settings, (value) => give(value, true));
  return controlOf(picker, (value) => {
    picker.show((each) => each === value);
    return options.find((each) => each.value === value)?.value;
  });
}

function anyOf({ classes }, settings, give) {
  let tags;
  const options = keyed(classes, DIGITS.slice(0, -1));
  const none = { value: null, text: NO_TAGS, keys: [options.some(({ keys }) => keys[0] === "0") ? "=" : "0"] };
  const picker = new ClassPicker([...options, none], settings, (tag) => {
    if (tag === null) return give([], true);
    const toggled = classes.filter((each) => (tags ?? []).includes(each) !== (each === tag));
    // Taking the last tag off does not say that none applies.
    give(toggled.length ? toggled : undefined, false);
  });
  // A long list scrolls, and would hide what is chosen.
  const summary = element("p", { class: "tags-chosen", "aria-live": "polite" });
  if (picker.hasFilter) picker.nodes.push(summary);
  return controlOf(picker, (value) => {
    const known = classes.filter((each) => value?.includes(each));
    tags = known.length || value?.length === 0 ? known : undefined;
    picker.show((each) => (each === null ? tags?.length === 0 : known.includes(each)));
    summary.replaceChildren(...(tags?.length === 0 ? [NO_TAGS] : known).map(name));
    return tags;
  });
}

function freeText(_question, _settings, give) {
  const field = element("textarea", { rows: 3, dir: "auto" });
  field.addEventListener("input", () => give(field.value, false));
  const show = (value = "") => {
    if (field.value !== value) field.value = value;
    return value.trim() ? value : undefined;
  };
  return { nodes: [field], field, press: () => false, show };
}

const choice = {
  title: "One class",
  classes: { label: "Classes", hint: "One on each line. The first ten get the keys 1 to 0.", fewest: 2 },
  atOnce: true,
  aggregated: true,
  missing: "choose one",
  fault: () => null,
  words: (value) => value,
  control: ({ classes }, ...rest) => oneOf(keyed(classes), ...rest),
};

export const KINDS = {
  choice,
  tags: {
    ...choice,
    title: "Any number of tags",
    classes: { label: "Tags", hint: `One on each line. “${NO_TAGS}” is always offered.`, fewest: 1, separator: ";" },
    atOnce: false,
    missing: `choose some tags, or “${NO_TAGS}”`,
    words: (tags) => tags.join(", ") || NO_TAGS.toLowerCase(),
    control: anyOf,
  },
  rating: {
    ...choice,
    title: "A rating",
    classes: { label: "Scale", hint: "One step on each line, from the lowest to the highest.", fewest: 2 },
  },
  pair: {
    ...choice,
    title: "The better of two",
    classes: null,
    compares: true,
    prompt: "Which is better?",
    words: (side) => SIDES.find(({ value }) => value === side).text,
    control: (_question, ...rest) => oneOf(SIDES, ...rest),
  },
  text: {
    ...choice,
    title: "Free text",
    classes: null,
    atOnce: false,
    aggregated: false,
    missing: "write something",
    fault: (text) => ([...text].length > LONGEST_TEXT ? `use at most ${LONGEST_TEXT.toLocaleString("en")} characters` : null),
    control: freeText,
  },
};

/** The one question of a project that was made with classes. */
export const USUAL_NAME = "label";

export const titleOf = (question) => question.prompt || question.name;
export const aggregated = (questions) => questions.filter(({ kind }) => KINDS[kind].aggregated);
export const valueIn = (values, question) => (Object.hasOwn(values ?? {}, question.name) ? (values[question.name] ?? undefined) : undefined);

/** For a sentence, as in "topics: bug, login · severity: 4". A lone question is not named. */
export function inWords(questions, values) {
  const answered = questions.filter((each) => valueIn(values, each) !== undefined);
  return answered.map((each) => `${questions.length > 1 ? `${each.name}: ` : ""}${KINDS[each.kind].words(values[each.name])}`).join(" · ");
}
