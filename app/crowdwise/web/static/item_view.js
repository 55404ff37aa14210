// An item as the person who labels it sees it.

import { address, request, root } from "./api.js";
import { player } from "./audio_player.js";
import { element, prose, sentence } from "./dom.js";
import { formatted } from "./formatted_text.js";

const PICTURE_TIMEOUT_MS = 20_000;
/** A picture narrower than this is enlarged without smoothing, which would only blur it. */
const TINY_PIXELS = 24;

let shownBlob;
let stylesheet;

/** On first need, so that no page has to know of it and a plain item does not wait for it. */
function loadStyles() {
  return (stylesheet ??= new Promise((resolve) => {
    const link = element("link", { rel: "stylesheet", href: new URL("item_view.css", import.meta.url) });
    link.onload = resolve;
    link.onerror = () => resolve((stylesheet = undefined));
    document.head.append(link);
  }));
}

/** Null for a file that is elsewhere. Only a manager is told an s3:// address. */
function onOurServer(url) {
  if (url.startsWith("s3://")) return address(`media?${new URLSearchParams({ address: url })}`);
  return url.startsWith("/") ? new URL(url.slice(1), root) : null;
}

function unloaded(what, error) {
  if (error.passing || error.status === 401) throw error;
  const cause = error.status ? ` ${sentence(error.message)}` : "";
  return element("p", { class: "note bad unloaded" }, `This item's ${what} did not load, so it cannot be labelled. Load it again, or pass over it.${cause}`);
}

/** An uploaded picture needs the token, which an <img> cannot send. */
async function sourceOf(url) {
  const ours = onOurServer(url);
  if (!ours) return url;
  const blob = await request(ours, {}, (reply) => reply.blob());
  // Opened in a tab of its own, an SVG's blob would be a page of this site.
  if (blob.type.includes("xml")) return ours;
  if (shownBlob) URL.revokeObjectURL(shownBlob);
  return (shownBlob = URL.createObjectURL(blob));
}

async function loadPicture(url) {
  const picture = element("img", { alt: "The picture to label" });
  picture.src = await sourceOf(url);
  await Promise.race([picture.decode(), new Promise((_, reject) => setTimeout(reject, PICTURE_TIMEOUT_MS, new Error("too slow")))]);
  picture.classList.toggle("tiny", picture.naturalWidth < TINY_PIXELS);
  picture.style.setProperty("--shape", picture.naturalWidth / picture.naturalHeight || 1);
  return picture;
}

async function loadAudio(url) {
  const ours = onOurServer(url);
  try {
    return await player(ours ?? url);
  } catch (error) {
    // A player is not told why it was refused.
    if (ours) await request(ours, { headers: { Range: "bytes=0-0" } }, () => {});
    throw error;
  }
}

function featureRow([feature, value]) {
  const cell = value === null ? element("td", {}, element("i", {}, "blank")) : prose("td", String(value));
  return element("tr", {}, prose("th", feature, { scope: "row" }), cell);
}

const titled = (title, body, kind) => element("div", { class: `part ${kind}` }, prose("h2", title), body);

/** The item's text, its fields, its chat and its candidates. */
async function textsOf({ text, fields, messages, candidates, text_format: format }, withSystems) {
  const unnamed = (each) => ({ name: "text", text: each, format: format ?? "plain" });
  const others = [...(messages ?? []).map(({ content }) => content), ...(candidates ?? []).map((each) => each.text)];
  const bodies = await formatted([...(text ? [unnamed(text)] : []), ...(fields ?? []), ...others.map(unnamed)]);
  const parts = text ? [bodies.shift()] : [];
  for (const { name } of fields ?? []) parts.push(titled(name, bodies.shift(), "named"));
  if (messages?.length) {
    const turns = messages.map(({ role }) => element("li", {}, titled(role, bodies.shift(), /^(user|human)$/i.test(role) ? "turn asking" : "turn")));
    parts.push(element("ol", { class: "chat", "aria-label": "The chat" }, ...turns));
  }
  if (candidates) {
    const sides = candidates.map(({ system }, side) => titled(`${"AB"[side]}${withSystems ? `: ${system}` : ""}`, bodies.shift(), "candidate"));
    parts.push(element("div", { class: "candidates" }, ...sides));
  }
  return parts;
}

/** It waits for all its parts, so that no key press answers one that is not on the screen yet. */
export async function contentOf(item, { withSystems = false } = {}) {
  const { image_url: picture, audio_url: audio } = item;
  const loaded = await Promise.all([
    picture ? loadPicture(picture).catch((error) => unloaded("picture", error)) : [],
    audio ? loadAudio(audio).catch((error) => unloaded("audio", error)) : [],
    textsOf(item, withSystems),
    (audio || item.fields || item.messages || item.candidates || item.text_format) && loadStyles(),
  ]);
  const parts = loaded.slice(0, -1).flat();
  const rows = Object.entries(item.features ?? {}).map(featureRow);
  if (rows.length) parts.push(element("table", {}, ...rows));
  // An id can give the class away, so it is shown only when there is nothing else.
  return parts.length ? parts : [prose("p", item.id, { class: "text" })];
}
