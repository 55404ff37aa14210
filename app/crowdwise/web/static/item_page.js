// The content on a manager's page of one item.

import { call } from "./api.js";
import { byId, element, sentence } from "./dom.js";
import { contentOf } from "./item_view.js";

const frame = byId("content");
try {
  frame.replaceChildren(...(await contentOf(await call("GET", frame.dataset.path), { withSystems: true })));
} catch (error) {
  frame.replaceChildren(element("p", { class: "note bad" }, `The content did not load. ${sentence(error.message)}`));
}
