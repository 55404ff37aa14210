// A button for each class, with a key for each or a filter over them.

import { element, name, prose } from "./dom.js";

export const DIGITS = [..."1234567890"];

/** `digits` are those that are free to be keys. */
export function keyed(classes, digits = DIGITS) {
  const typedAsDigits = classes.length > digits.length && classes.some((label) => /^\d/.test(label));
  // It would be confusing for the key 1 to choose the class "0".
  const keys = classes.every((label) => DIGITS.includes(label)) ? classes : typedAsDigits ? [] : digits;
  return classes.map((label, position) => ({ value: label, text: label, keys: keys.slice(position, position + 1) }));
}

const plain = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase().replace(/[\s_-]+/g, " ").trim();

/** Lower is better, and null is no match. */
function rank(label, typed) {
  const words = typed.split(" ");
  if (!words.every((word) => label.includes(word))) return null;
  if (label === typed) return 0;
  if (label.startsWith(typed)) return 1;
  return words.every((word) => ` ${label}`.includes(` ${word}`)) ? 2 : 3;
}

function buttonOf({ text, keys: [key, ...others] }, description) {
  const button = element("button", { type: "button" }, name(text));
  if (description) button.title = description;
  if (key) button.ariaKeyShortcuts = [key, ...others].join(" ");
  if (key && key !== text) button.prepend(element("kbd", { "aria-hidden": "true" }, key));
  return button;
}

export class ClassPicker {
  #filter = element("input", { type: "search", class: "class-filter", placeholder: "Type to filter the classes", "aria-label": "Filter the classes", autocomplete: "off", autocapitalize: "none", spellcheck: "false" });
  #matches = element("p", { class: "unseen", "aria-live": "polite" });
  #meaning = element("div", { class: "class-meaning quiet", "aria-live": "polite" });
  #list = element("div", { class: "class-list", role: "group" });
  #more = element("p", { class: "class-more", "aria-hidden": "true" });
  #options;
  /** What takes the focus. */
  field = this.#list;

  /** An option has a `value`, a `text` and `keys`. With `oneStop`, Tab passes over the buttons. */
  constructor(options, { descriptions, oneStop }, onPick) {
    this.#options = new Map(options.map((option) => [buttonOf(option, descriptions.get(option.value)), option]));
    for (const [button, { value }] of this.#options) button.addEventListener("click", () => onPick(value));
    if (oneStop) {
      for (const each of [this.#filter, ...this.#options.keys()]) each.tabIndex = -1;
      this.#list.tabIndex = 0;
    }
    this.hasFilter = options.length > DIGITS.length;
    this.nodes = [...(this.hasFilter ? [this.#filter, this.#matches, this.#meaning] : []), this.#list, this.#more];
    this.#list.classList.toggle("many", this.hasFilter);
    this.#list.classList.toggle("short", options.every(({ text }) => text.length <= 2));
    this.#narrow();
    new ResizeObserver(() => requestAnimationFrame(() => this.#countUnseen())).observe(this.#list);
    this.#list.addEventListener("scroll", () => this.#countUnseen());
    this.#filter.addEventListener("input", () => this.#narrow());
    this.#filter.addEventListener("keydown", (event) => this.#onFilterKey(event));
  }

  /** Whether the key was this picker's. `key` is what was typed, or what stands for it. */
  press(event, key) {
    const [button] = [...this.#options].find(([, { keys }]) => keys.some((each) => each.toLowerCase() === key.toLowerCase())) ?? [];
    const typing = !button && this.hasFilter && /^[\p{L}\p{N}/]$/u.test(event.key);
    if (button || (typing && event.key === "/")) event.preventDefault();
    if (typing) this.#filter.focus();
    button?.click();
    return typing || Boolean(button);
  }

  /** Points out the chosen values, and empties the filter. */
  show(isChosen) {
    for (const [button, { value }] of this.#options) {
      button.classList.toggle("chosen", isChosen(value));
      if (this.#list.tabIndex === 0) button.ariaPressed = String(isChosen(value));
    }
    this.#stopTyping();
  }

  #stopTyping() {
    if (document.activeElement === this.#filter) this.#list.focus({ preventScroll: true });
    this.#filter.blur();
    if (!this.#filter.value) return;
    this.#filter.value = "";
    this.#narrow();
    this.#list.scrollTop = 0;
  }

  #onFilterKey(event) {
    if (event.isComposing || event.ctrlKey || event.metaKey) return;
    const marked = this.#list.querySelector(".marked");
    if (event.key === "Enter" && (marked || this.#filter.value)) event.repeat || marked?.click();
    else if (event.key === "ArrowDown") this.#mark(marked?.nextElementSibling ?? this.#list.firstElementChild);
    else if (event.key === "ArrowUp") this.#mark(marked?.previousElementSibling ?? this.#list.lastElementChild);
    else if (event.key === "Escape") this.#stopTyping();
    else return;
    event.preventDefault();
  }

  #mark(button) {
    for (const each of this.#options.keys()) each.classList.toggle("marked", each === button);
    button?.scrollIntoView({ block: "nearest" });
    const count = this.#list.children.length;
    const said = button ? `Enter chooses ${this.#options.get(button).text}. Matches: ${count}.` : "No class matches.";
    this.#matches.textContent = plain(this.#filter.value) ? said : "";
    this.#matches.classList.toggle("unseen", count > 0);
    this.#meaning.replaceChildren(...(button?.title ? [prose("p", button.title)] : []));
  }

  /** A phone shows no scroll bar, so the list could pass for the whole of it. */
  #countUnseen() {
    const frame = this.#list.getBoundingClientRect();
    const unseen = [...this.#list.children].filter((button) => {
      const { top, bottom } = button.getBoundingClientRect();
      return top < frame.top - 1 || bottom > frame.bottom + 1;
    });
    this.#more.textContent = unseen.length ? `Scroll the list for ${unseen.length} more ${unseen.length === 1 ? "class" : "classes"}` : "";
  }

  #narrow() {
    const typed = plain(this.#filter.value);
    const ranked = [...this.#options].map(([button, { text }]) => [typed ? rank(plain(text), typed) : 0, button]);
    const matches = ranked.filter(([place]) => place !== null).sort((a, b) => a[0] - b[0]);
    this.#list.replaceChildren(...matches.map(([, button]) => button));
    this.#list.classList.toggle("narrowed", Boolean(typed));
    this.#mark(typed ? this.#list.firstElementChild : null);
    this.#countUnseen();
  }
}
