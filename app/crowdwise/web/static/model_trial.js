// Tries the language model of a form, as it is filled in, on three items.

import { call } from "./api.js";
import { counted, element, name, prose, sentence } from "./dom.js";
import { attempt } from "./feedback.js";
import { readFields } from "./fields.js";
import { follow } from "./jobs.js";

const inWords = (values) => Object.entries(values).map(([question, value]) => `${question}: ${[value].flat().join(", ") || "none"}`).join("; ");

function row(each) {
  const said = each.values ? inWords(each.values) : each.label;
  const gold = each.gold_values ? inWords(each.gold_values) : each.gold;
  const chance = each.probability === null ? "" : ` (probability ${Math.round(100 * each.probability)}%)`;
  const verdict = each.fault ? [sentence(each.fault)] : [element("b", {}, name(said)), chance];
  if (gold !== null) verdict.push(" The gold is ", name(gold), ".");
  const tokens = `${counted(each.prompt_tokens, "token")} in and ${each.completion_tokens.toLocaleString("en")} out`;
  const details = element("small", {}, each.prompt_tokens ? `${tokens}, costing ${each.cost}.` : `It cost ${each.cost}.`);
  if (each.reply) details.append(" It said: ", name(each.reply));
  return element(
    "li",
    { class: each.fault ? "note warn" : "note" },
    prose("p", each.text ?? each.item_id, { class: "quiet" }),
    element("p", {}, ...verdict),
    details,
  );
}

async function tryModel(form, path) {
  const results = form.querySelector(".trial");
  const { llm, price } = readFields(form);
  results.replaceChildren();
  const trial = await follow(() => call("POST", path, { llm, price }), form, "Asking the model");
  const named = trial.calls.filter((each) => !each.fault).length;
  const ahead = Number(trial.cost_of_all_items) ? ` At that rate, asking about every item would cost ${trial.cost_of_all_items}.` : "";
  const total = `It ${trial.calls.some((each) => each.values) ? "answered" : "named a class for"} ${named} of ${counted(trial.calls.length, "item")}. That cost ${trial.cost}.${ahead} Nothing is saved yet.`;
  results.append(element("ul", { class: "flow" }, ...trial.calls.map(row)), element("p", {}, total));
}

document.addEventListener("click", ({ target }) => {
  if (!target.matches("[data-trial]")) return;
  const needed = [...target.form.querySelectorAll("[name=llm], [name=price]")];
  if (needed.every((field) => field.reportValidity())) attempt(target.form, () => tryModel(target.form, target.dataset.trial));
});
