// Whatever came from a user is set as text, never as markup.

export const byId = (id) => document.getElementById(id);

export function element(tag, attributes = {}, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

/** Isolated, so that a right-to-left name does not reorder the words around it. */
export const name = (text) =>
  // It may also wrap after an underscore, rather than inside a word.
  element("bdi", {}, ...text.split(/(?<=_)/).flatMap((part) => [part, element("wbr", {})]).slice(0, -1));

const RIGHT_TO_LEFT = /[\p{sc=Arabic}\p{sc=Hebrew}\p{sc=Syriac}\p{sc=Thaana}\p{sc=Nko}\p{sc=Adlam}]/u;

/** By most of its words. A browser goes by the first letter, which may be a mention's or a brand's. */
function directionOf(text) {
  const words = text.split(/\s+/).filter((word) => /\p{L}/u.test(word) && !/^(@|https?:)/.test(word));
  const lead = words.reduce((sum, word) => sum + (RIGHT_TO_LEFT.test(word) ? 1 : -1), 0);
  return lead > 0 ? "rtl" : lead < 0 ? "ltr" : "auto";
}

/** Left to itself in a right-to-left line, "@name" is drawn as "name@". */
const isolated = (line) =>
  line.split(/([@#]\w+|https?:\/\/[!-~]+)/).map((part, place) => (place % 2 ? element("bdi", { dir: "ltr" }, part) : part));

/** Someone's text, with each line running in its own direction. */
export function prose(tag, text, attributes = {}) {
  if (!RIGHT_TO_LEFT.test(text)) return element(tag, { ...attributes, dir: "auto" }, text);
  const lines = text.split(/(?<=\n)/).map((line) => element("span", { class: "line", dir: directionOf(line) }, ...isolated(line)));
  const node = element(tag, { ...attributes, dir: directionOf(text) });
  for (const line of lines) node.append(line);
  return node;
}

/** A live region is read out again on every write, even of the same words. */
export function setText(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

export const counted = (number, noun) =>
  `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

export const sentence = (cause) => `${cause[0].toUpperCase()}${cause.slice(1).replace(/\.$/, "")}.`;

/** The key that was meant. Unless they are text, digits go by place: some keyboards give them only with Shift. */
export function keyOf({ code, key, shiftKey }, digitsByPlace) {
  // A layout with no Latin letters is read by place too.
  const byPlace = /^Digit/.test(code) ? digitsByPlace && !shiftKey : /^Key/.test(code) && !/^[ -~]$/.test(key);
  return byPlace ? code.slice(-1) : key;
}
