// Texts as elements. Markdown and code are rendered and sanitised by the server.

import { call } from "./api.js";
import { element, prose } from "./dom.js";

/** The server's limit, in characters. More is shown as it was written. */
const MOST_RENDERED = 100_000;

function fromHtml(html) {
  const node = element("div", { class: "formatted", dir: "auto" });
  node.innerHTML = html;
  // A table scrolls sideways, which takes the focus when there is no mouse.
  for (const table of node.querySelectorAll("table")) table.tabIndex = 0;
  return node;
}

const asWritten = ({ text, format }) => (format === "code" ? element("pre", { class: "as-written" }, text) : prose("p", text, { class: "text" }));

/** An element for each `{name, text, format}`. Plain ones need no request. */
export async function formatted(texts) {
  const marked = texts.filter(({ format }) => format && format !== "plain");
  const size = marked.reduce((sum, { text }) => sum + text.length, 0);
  const { html } = size && size <= MOST_RENDERED ? await call("POST", "renderings", { texts: marked }) : {};
  return texts.map((each) => (html && marked.includes(each) ? fromHtml(html.shift()) : asWritten(each)));
}
