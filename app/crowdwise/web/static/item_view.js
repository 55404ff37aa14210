// An item as the person who labels it sees it.

import { request, root } from "./api.js";
import { element } from "./dom.js";

const PICTURE_TIMEOUT_MS = 20_000;
/** A picture narrower than this is enlarged without smoothing, which would only blur it. */
const TINY_PIXELS = 24;

let shownBlob;

/** An uploaded picture needs the token, which an <img> cannot send. */
async function sourceOf(url) {
  if (!url.startsWith("/")) return url;
  const blob = await request(new URL(url.slice(1), root), {}, (reply) => reply.blob());
  if (shownBlob) URL.revokeObjectURL(shownBlob);
  return (shownBlob = URL.createObjectURL(blob));
}

async function loadPicture(url) {
  const picture = element("img", { src: await sourceOf(url), alt: "The picture to label" });
  const tooSlow = new Promise((_, reject) => setTimeout(reject, PICTURE_TIMEOUT_MS));
  try {
    await Promise.race([picture.decode(), tooSlow]);
  } catch {
    return element("p", { class: "note bad" }, "This item's picture did not load. Please skip it.");
  }
  picture.classList.toggle("tiny", picture.naturalWidth < TINY_PIXELS);
  return picture;
}

function featureRow([feature, value]) {
  const cell = value === null ? element("i", {}, "blank") : String(value);
  return element("tr", {}, element("th", { scope: "row", dir: "auto" }, feature), element("td", { dir: "auto" }, cell));
}

/** It waits for the picture, so that no key press answers one that is not on the screen yet. */
export async function contentOf({ id, text, features, image_url: url }) {
  const rows = Object.entries(features ?? {}).map(featureRow);
  const parts = url ? [await loadPicture(url)] : [];
  if (text) parts.push(element("p", { class: "text", dir: "auto" }, text));
  if (rows.length) parts.push(element("table", {}, ...rows));
  // An id can give the class away, so it is shown only when there is nothing else.
  return parts.length ? parts : [element("p", { class: "text", dir: "auto" }, id)];
}
