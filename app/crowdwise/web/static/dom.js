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

/** A live region is read out again on every write, even of the same words. */
export function setText(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

export const counted = (number, noun) =>
  `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

export const sentence = (cause) => `${cause[0].toUpperCase()}${cause.slice(1).replace(/\.$/, "")}.`;
