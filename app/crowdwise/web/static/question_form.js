// A project's questions, to be answered by key or by touch. The page links question_form.css.

import { element, keyOf, prose, sentence } from "./dom.js";
import { KINDS, titleOf, USUAL_NAME, valueIn } from "./question_kinds.js";

const byTouch = () => matchMedia("(hover: none) and (pointer: coarse)").matches;
const keyCap = (text) => element("kbd", { "aria-hidden": "true" }, text);
let drawn = 0;

export class QuestionForm {
  root = element("div", { class: "questions" });
  #rows;
  #current;
  #submit;
  #settings;

  /**
   * `questions` are the API's. The settings, of which only the first two are needed:
   *   descriptions  of classes, by name
   *   onAnswer      gets the values once they are whole
   *   onChange      gets the values so far
   *   isBusy        told whether a press would send the answer; while it says so, the press is ignored
   *   listName      what a screen reader calls a lone question that has no title
   */
  constructor(questions, settings) {
    this.#settings = settings;
    const alone = questions.length === 1;
    /** One press answers it. */
    this.atOnce = alone && KINDS[questions[0].kind].atOnce;
    this.#rows = questions.map((question) => this.#rowOf(question, question.required || alone));
    this.hasFilter = this.#rows.some(({ control }) => control.hasFilter);
    this.root.classList.toggle("stepwise", !this.atOnce);
    this.root.append(...this.#rows.map(({ node }) => node));
    if (questions.length && !this.atOnce) {
      this.#submit = element("button", { type: "button", class: "primary", "aria-keyshortcuts": "Control+Enter" }, "Submit");
      this.#submit.addEventListener("click", () => this.#send());
      this.#submit.addEventListener("focus", () => this.#turnTo(null));
      const keys = questions.length > 1 ? [keyCap("Enter"), " goes on, and submits at the end"] : [keyCap("Enter"), " submits"];
      this.root.append(this.#submit, element("p", { class: "question-keys", "aria-hidden": "true" }, ...keys));
    }
    this.root.addEventListener("keydown", (event) => this.press(event));
    this.show({});
  }

  #rowOf(question, required) {
    const id = `question-${++drawn}`;
    const row = { question, required, kind: KINDS[question.kind], fault: element("p", { id: `${id}-fault`, class: "note bad", role: "alert" }) };
    const descriptions = new Map(Object.entries(this.#settings.descriptions));
    row.control = row.kind.control(question, { descriptions, oneStop: !this.atOnce }, (...given) => this.#give(row, ...given));
    const title = element("p", { id, class: "question-title" }, prose("span", titleOf(question)), required ? "" : element("small", {}, " (optional)"));
    row.clear = element("button", { type: "button", class: "link", tabindex: -1, "aria-describedby": id }, "Clear");
    if (row.kind.aggregated) row.clear.prepend(keyCap("Del"));
    row.clear.addEventListener("click", () => this.#give(row, undefined, false));
    const head = element("div", { class: "question-head" }, title, row.clear);
    head.hidden = this.atOnce && titleOf(question) === USUAL_NAME;
    row.control.field.setAttribute(...(head.hidden ? ["aria-label", this.#settings.listName ?? "Classes"] : ["aria-labelledby", id]));
    row.control.field.setAttribute("aria-describedby", row.fault.id);
    row.node = element("div", { class: `question kind-${question.kind}` }, head, row.fault, ...row.control.nodes);
    if (!this.atOnce) row.node.tabIndex = -1;
    row.node.addEventListener("focusin", () => this.#turnTo(row));
    return row;
  }

  /** By question. Those that have none are left out. */
  get values() {
    return Object.fromEntries(this.#rows.filter(({ value }) => value !== undefined).map(({ question, value }) => [question.name, value]));
  }

  /** What is no longer a class is dropped. */
  show(values) {
    for (const row of this.#rows) this.#set(row, valueIn(values, row.question));
    this.#turnTo(this.#rows.find(({ required, value }) => required && value === undefined && Object.keys(values).length) ?? this.#rows[0]);
  }

  /** Says what is wrong with a question's value, and moves the focus there. */
  refuse(name, cause) {
    const row = this.#rows.find(({ question }) => question.name === name);
    row.fault.textContent = sentence(`“${titleOf(row.question)}”: ${cause}`);
    this.#goTo(row);
  }

  /** Without scrolling, which would hide the start of the item. */
  focus() {
    const row = this.#current;
    // A phone's keyboard would cover the item.
    (row ? (byTouch() ? row.node : row.control.field) : this.#submit)?.focus({ preventScroll: true });
  }

  /** Whether the key was the form's. A page may pass on those that were pressed outside it. */
  press(event) {
    if (event.defaultPrevented || event.isComposing || event.altKey) return false;
    const typing = event.target.matches("input, textarea");
    if (event.key === "Enter") return !this.atOnce && this.#onEnter(event);
    if (event.repeat || event.ctrlKey || event.metaKey || !this.#current) return false;
    // These scroll a wide part of the item, or wind its audio.
    if (event.key.startsWith("Arrow") && event.target.matches("pre, table, audio")) return false;
    if (typing) {
      if (event.key !== "Escape") return false;
      this.#current.node.focus();
    } else if (event.key === "Delete" && !this.#current.clear.hidden && this.#current.kind.aggregated) {
      this.#current.clear.click();
    } else {
      return this.#current.control.press(event, keyOf(event, !this.#current.control.hasFilter));
    }
    event.preventDefault();
    return true;
  }

  #onEnter(event) {
    const whole = event.ctrlKey || event.metaKey;
    const newLine = event.target.matches("textarea") && (event.shiftKey || byTouch());
    if (!whole && (newLine || event.target.closest("button, a, summary"))) return false;
    event.preventDefault();
    if (event.repeat || this.#settings.isBusy?.(this.atOnce)) return true;
    const next = this.#after(this.#current);
    if (whole || !next) this.#send();
    else if (this.#check(this.#current)) this.#goTo(next);
    return true;
  }

  #after(row) {
    return row && this.#rows[this.#rows.indexOf(row) + 1];
  }

  #set(row, value) {
    row.value = row.control.show(value);
    row.clear.hidden = row.required || row.value === undefined;
    row.fault.textContent = "";
  }

  #give(row, value, whole) {
    // What is typed is on the screen already, so it is never ignored.
    if (this.#settings.isBusy?.(this.atOnce) && row.kind.aggregated) return;
    if (this.atOnce) return this.#settings.onAnswer({ [row.question.name]: value });
    this.#set(row, value);
    this.#settings.onChange?.(this.values);
    if (whole) this.#goTo(this.#after(row) ?? null);
    else if (document.activeElement !== row.control.field) this.#goTo(row);
  }

  #check(row) {
    const cause = row.value === undefined ? row.required && row.kind.missing : row.kind.fault(row.value);
    if (cause) this.refuse(row.question.name, cause);
    return !cause;
  }

  #send() {
    if (!this.#submit || this.#settings.isBusy?.(true) || !this.#rows.every((row) => this.#check(row))) return;
    if (Object.keys(this.values).length) this.#settings.onAnswer(this.values);
    else this.refuse(this.#rows[0].question.name, "answer this question, or another");
  }

  /** Null is the Submit button. */
  #turnTo(row) {
    this.#current = row;
    for (const each of this.#rows) each.node.classList.toggle("current", each === row);
  }

  #goTo(row) {
    this.#turnTo(row);
    this.focus();
    (row?.node ?? this.#submit).scrollIntoView({ block: "nearest" });
  }
}
