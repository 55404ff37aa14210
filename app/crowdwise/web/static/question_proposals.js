// Between the questions that a file seems to be for, and those that the manager settles on.
// A question's `origin` is its name among the file's, which lets it be renamed.

import { isAmong } from "./class_names.js";
import { aggregated, KINDS, USUAL_NAME } from "./question_kinds.js";
import { BLANK } from "./question_templates.js";

const VALUE_ROLES = ["gold", "label", "answers", "prediction", "confidence"];

export function proposedBy(preview) {
  const proposed = preview?.questions.length ? preview.questions : [{ ...BLANK, name: USUAL_NAME, classes: preview?.classes ?? [] }];
  return proposed.map((each) => ({ ...each, classes: KINDS[each.kind].classes ? each.classes : [], prompt: each.prompt || (KINDS[each.kind].prompt ?? ""), origin: each.name }));
}

/** What an earlier file filled in goes with it. What the manager typed stays. */
export function merged(present, before, after) {
  const find = (questions, origin) => questions.find((each) => each.origin === origin);
  const kept = present.flatMap((question) => {
    const [was, now] = [before, after].map((proposed) => find(proposed, question.origin));
    const classes = question.classes.filter((label) => !was?.classes.includes(label) || now?.classes.includes(label));
    if (!now) return was && !classes.length ? [] : [{ ...question, classes, origin: undefined }];
    const kind = was?.kind === now.kind ? question.kind : now.kind;
    return [{ ...question, kind, classes: [...classes, ...now.classes.filter((label) => !isAmong(label, classes))] }];
  });
  return [...kept, ...after.filter(({ origin }) => !find(kept, origin))];
}

/** The question that the file's values for `proposed` are to go to, if there is one. */
export function heirOf(proposed, questions) {
  const unclaimed = aggregated(questions).filter(({ origin }) => !origin);
  const only = [unclaimed.filter(({ kind }) => kind === proposed.kind), questions.length === 1 ? unclaimed : []].find((some) => some.length === 1);
  return questions.find(({ origin }) => origin === proposed.name) ?? questions.find(({ name }) => name === proposed.name) ?? only?.[0];
}

/** The import's option `questions`, for the columns whose question has been given another name. */
export function renamedColumns(preview, questions) {
  const proposals = proposedBy(preview);
  const renamed = preview.columns.flatMap(({ name, role, question }) => {
    const proposed = proposals.find((each) => each.name === (question ?? (VALUE_ROLES.includes(role) && USUAL_NAME)));
    const heir = proposed && heirOf(proposed, questions);
    return heir && heir.name !== proposed.name ? [[name, heir.name]] : [];
  });
  return Object.fromEntries(renamed);
}
