// Draws the labelling screen (the desk), and turns keys and taps into answers and actions.

import { byId, element, keyOf, name, prose, setText } from "./dom.js";
import { dropDraft, keepDraft, openDraft } from "./drafts.js";
import { QuestionForm } from "./question_form.js";
import { inWords, KINDS, titleOf } from "./question_kinds.js";

const actions = [...document.querySelectorAll("[data-action]")];
const KEY_CAPS = { Escape: "Esc", Backspace: "⌫" };
/** Nobody reads an item faster, so a press this soon was meant for the one before. */
const GLANCE_MS = 350;
/** In pixels. With less room than this for a picture, the page's heading is scrolled out of view. */
const PICTURE_ROOM = 240;
let drawnGuide;
let drawnQuestions;
let drawnInstructions;
let form;
let handlers;
let offeredWithItem;
let loading = false;
let glancing = null;
let headingHidden = false;

/** A press that only changes the draft is taken early, or the next keys would land on the wrong question. */
const isBusy = (sends = true) => loading || (sends && glancing !== null);

function markBusy() {
  byId("controls").ariaBusy = String(isBusy());
  for (const button of byId("controls").querySelectorAll("button")) button.ariaDisabled = isBusy() || null;
}

export function setBusy(busy) {
  loading = busy;
  markBusy();
}

function allowAGlance() {
  clearTimeout(glancing);
  glancing = setTimeout(() => {
    glancing = null;
    markBusy();
  }, GLANCE_MS);
  markBusy();
}

const classesOf = (questions) => questions.flatMap(({ kind, classes }) => (KINDS[kind].classes ? classes : []));

/** Keys go by position and hands by habit, so the work stops until this has been read. */
function announceClasses(before, now) {
  const onlyIn = (these, those) => these.flatMap(({ classes }, position) => classes.filter((label) => !those[position]?.classes.includes(label)));
  const changes = [["New: ", onlyIn(now, before)], ["Gone: ", onlyIn(before, now)]].filter(([, labels]) => labels.length);
  const listed = (labels) => labels.flatMap((label) => [", ", name(label)]).slice(1);
  byId("class-changes").replaceChildren(...changes.map(([kind, labels]) => element("li", {}, element("b", {}, kind), ...listed(labels))));
  byId("new-classes").showModal();
}

/** From now on, answers are recorded as given under the new ones. */
function announceInstructions() {
  byId("guide").open = true;
  byId("new-instructions").showModal();
}

/** It keeps what the last one held. */
function drawForm(questions, descriptions) {
  const [held, focused] = [form?.values ?? {}, form?.root.contains(document.activeElement)];
  form = new QuestionForm(questions, { descriptions, isBusy, onChange: keepDraft, onAnswer: (values) => handlers.answer(values) });
  byId("choosing").replaceChildren(form.root);
  form.show(held);
  if (focused) form.focus();
}

export function showGuide({ questions, class_descriptions: described, instructions }) {
  // Redrawing the same buttons would take the focus from someone who tabbed to one.
  const guide = JSON.stringify([questions, described, instructions]);
  if (guide === drawnGuide) return;
  const descriptions = new Map(Object.entries(described));
  const terms = [...new Set(classesOf(questions))]
    .filter((label) => descriptions.has(label))
    .flatMap((label) => [element("dt", {}, name(label)), prose("dd", descriptions.get(label), { class: "text" })]);
  const parts = instructions.trim() ? [prose("p", instructions, { class: "text" })] : [];
  if (terms.length) parts.push(element("dl", {}, ...terms));
  byId("guide-text").replaceChildren(...parts);
  byId("guide").hidden = !parts.length;
  if (!drawnGuide) byId("guide").open = matchMedia("(min-width: 60rem)").matches;
  drawForm(questions, described);
  for (const button of actions) {
    const key = form.hasFilter ? button.dataset.symbol : button.dataset.letter;
    button.ariaKeyShortcuts = key || null;
    button.firstElementChild.textContent = KEY_CAPS[key] ?? key;
  }
  if (drawnGuide) {
    const sameClasses = JSON.stringify(drawnQuestions) === JSON.stringify(questions);
    if (parts.length && (sameClasses || instructions !== drawnInstructions)) announceInstructions();
    if (!sameClasses) announceClasses(drawnQuestions, questions);
  }
  drawnGuide = guide;
  drawnQuestions = questions;
  drawnInstructions = instructions;
  markBusy();
}

/** Falsy entries are left out, which lets a caller write `last && "undo"`. */
function offer(offered, { choosing = false, aside = "" } = {}) {
  for (const button of actions) button.hidden = !offered.includes(button.dataset.action);
  byId("choosing").hidden = !choosing;
  setText(byId("aside"), aside);
}

function fill(id, nodes) {
  byId(id).replaceChildren(...nodes);
  byId(id).hidden = !nodes.length;
}

/** Sizes the picture to the room above the classes, which would otherwise cover it. */
function fitPicture() {
  const picture = byId("item").querySelector("img");
  if (!picture || byId("item").hidden || !form.atOnce) return;
  const topOf = (node) => node.getBoundingClientRect().top + scrollY;
  const below = parseFloat(getComputedStyle(byId("item")).paddingBottom) + 14;
  const room = innerHeight - byId("controls").offsetHeight - below - topOf(picture);
  // Folded instructions stay in view, or a newcomer might never find them.
  const first = byId("item").closest(byId("guide").open ? ".work" : ".desk");
  const heading = room < PICTURE_ROOM ? topOf(first) - 4 : 0;
  byId("item").style.setProperty("--room", `${room + heading}px`);
  if (heading && !headingHidden) scrollTo(0, heading);
  headingHidden = heading > 0;
}

/** As in “spam”, with a space before it. Several values would be too long for a sentence. */
export const quoted = (values) => (form.atOnce ? [" “", name(inWords(drawnQuestions, values)), "”"] : []);
export const quotedText = (values) => quoted(values).map((part) => part.textContent ?? part).join("");

const focusWork = () => (form.atOnce || byId("choosing").hidden ? byId("item") : form).focus({ preventScroll: true });

/** `earlier` are values that this person gave, and `proposed` are values to start from where there is a Submit. */
export function showItem(item, content, offered, { aside, banner = [], evidence = [], earlier, proposed } = {}) {
  byId("notice").hidden = byId("problem").hidden = true;
  if (byId("item").childElementCount) allowAGlance();
  fill("item", content);
  fill("banner", banner);
  fill("evidence", evidence);
  const unloaded = Boolean(byId("item").querySelector(".unloaded"));
  offeredWithItem = [[...offered, unloaded && "reload"], { choosing: !unloaded, aside }];
  offer(...offeredWithItem);
  form.show(openDraft(item, earlier) ?? earlier ?? (form.atOnce ? {} : (proposed ?? {})));
  // Left on a button, the focus would turn Space, which should scroll, into another answer.
  if (!form.atOnce || byId("controls").contains(document.activeElement)) focusWork();
  const start = form.atOnce ? byId("item") : byId("item").closest(".work");
  if (start.getBoundingClientRect().top < 0) start.scrollIntoView();
  headingHidden = false;
  fitPicture();
  // Two items can look alike, so a new one announces itself.
  if (!matchMedia("(prefers-reduced-motion)").matches) {
    for (const part of content) part.animate({ opacity: [0.55, 1] }, 120);
  }
}

export function showNotice(title, text, offered = [], link = null) {
  for (const id of ["item", "banner", "evidence", "problem"]) byId(id).hidden = true;
  byId("notice").hidden = false;
  setText(byId("notice-title"), title);
  setText(byId("notice-text"), text);
  byId("notice-link").hidden = !link;
  if (link) byId("notice-link").href = link;
  offer(offered);
}

/** The item stays, and one action takes the place of the classes. */
export function showProblem(text, action) {
  byId("problem").hidden = false;
  setText(byId("problem"), text);
  offer([action]);
  actions.find((button) => !button.hidden).focus();
}

/** The question that one of the API's refusals is about, if any, and the cause. */
export function faultIn({ message }) {
  const place = (question) => [`values.${question.name}: `, "label: "].find((each) => message.startsWith(each));
  const question = drawnQuestions.find(place);
  if (!question) return null;
  const named = drawnQuestions.length > 1 ? ` of “${titleOf(question)}”` : "";
  const cause = message.slice(place(question).length);
  return { named, cause, pointOut: () => showFault(question, cause) };
}

function showFault(question, cause) {
  byId("problem").hidden = true;
  offer(...offeredWithItem);
  form.refuse(question.name, cause);
}

function onKey(event) {
  // A held Enter would press the focused button for item after item.
  if (event.repeat && event.key === "Enter" && !event.target.matches("textarea")) event.preventDefault();
  if (event.defaultPrevented || event.target.closest("input, textarea") || document.querySelector("dialog[open]")) return;
  if (!byId("choosing").hidden && !form.root.contains(event.target) && form.press(event)) return;
  if (event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
  const key = keyOf(event, false).toLowerCase();
  const action = actions.find((each) => !each.hidden && each.ariaKeyShortcuts?.toLowerCase() === key);
  if (!action) return;
  event.preventDefault();
  action.click();
}

/** `given` has `answer`, which gets the values by question, and a function for each action but "reload". */
export function listen(given) {
  handlers = given;
  addEventListener("keydown", onKey);
  addEventListener("resize", fitPicture);
  new ResizeObserver(() => requestAnimationFrame(fitPicture)).observe(byId("controls"));
  byId("new-classes").addEventListener("close", focusWork);
  byId("new-instructions").addEventListener("close", () => byId("guide-text").focus());
  byId("controls").addEventListener("click", (event) => {
    const action = event.target.closest("button")?.dataset.action;
    if (!action || isBusy()) return;
    if (action === "keep") dropDraft();
    handlers[action === "reload" ? "onward" : action]();
  });
}
