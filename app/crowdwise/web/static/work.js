// A person's own page: a personal link signs them in, and each project opens its desk.

import { call, root } from "./api.js";
import { byId } from "./dom.js";
import { attempt, onSubmit } from "./feedback.js";
import "./sign_on.js";
import { remember, takeFragment } from "./tab_memory.js";

const link = takeFragment("personal");
// The cookie takes its place, and signing out must leave nothing in this tab.
remember("personal", null);
if (link) {
  attempt(byId("work"), async () => {
    await call("POST", "personal-session", { link });
    location.reload();
  });
}

for (const form of document.querySelectorAll("[data-desk]")) {
  onSubmit(form, async () => {
    const { token } = await call("POST", "desks", { annotator_id: Number(form.dataset.desk) });
    location.assign(new URL(`invite#${token}`, root));
  });
}
