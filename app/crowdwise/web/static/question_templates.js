// Common tasks, for the wizard to start from.

import { USUAL_NAME } from "./question_kinds.js";

export const BLANK = { name: "", kind: "choice", classes: [], required: true, prompt: "" };
const FIVE = [..."12345"];
const WHY = { ...BLANK, name: "why", kind: "text", required: false, prompt: "Why?" };

/** By title. The first is where the wizard starts. */
export const TEMPLATES = new Map([
  ["One class for each item", [{ ...BLANK, name: USUAL_NAME }]],
  [
    "Tags and a severity for tickets",
    [
      { ...BLANK, name: "topics", kind: "tags", classes: ["billing", "bug", "login"], prompt: "What is it about?" },
      { ...BLANK, name: "severity", kind: "rating", classes: FIVE, prompt: "How severe is it? 5 is the worst." },
    ],
  ],
  ["Compare two models", [{ ...BLANK, name: "better", kind: "pair", prompt: "Which answer is better?" }]],
  ["Rate an answer", [{ ...BLANK, name: "quality", kind: "rating", classes: FIVE, prompt: "How good is the answer? 5 is the best." }, WHY]],
]);
