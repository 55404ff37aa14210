import { root } from "./api.js";
import { byId } from "./dom.js";
import { onSubmit } from "./feedback.js";
import { chosenFile, importInto } from "./preview.js";
import { remember } from "./tab_memory.js";

const form = byId("import");
const { project } = form.dataset;

onSubmit(form, async () => {
  remember("news", await importInto(project, await chosenFile(), form));
  location.assign(new URL(`projects/${project}/items`, root));
});
