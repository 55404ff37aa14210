// An item's audio, with keys that the desk leaves free.

import { element } from "./dom.js";

const STEP_SECONDS = 5;
/** A phone may load nothing until it is tapped, so the player is then shown all the same. */
const PATIENCE_MS = 3000;

const toggle = (audio) => (audio.paused ? audio.play().catch(() => {}) : audio.pause());
const CONTROLS = [
  { key: ",", cap: ",", text: `Back ${STEP_SECONDS} s`, act: (audio) => (audio.currentTime -= STEP_SECONDS) },
  { key: " ", cap: "Space", text: "Play or pause", act: toggle },
  { key: ".", cap: ".", text: `Ahead ${STEP_SECONDS} s`, act: (audio) => (audio.currentTime += STEP_SECONDS) },
];

/** Rejects if the audio cannot be played. */
export async function player(source) {
  const audio = element("audio", { controls: "", preload: "metadata", src: source, "aria-label": "The audio to label" });
  await new Promise((resolve, reject) => {
    audio.onloadedmetadata = resolve;
    audio.onerror = () => reject(new Error("no audio"));
    setTimeout(resolve, PATIENCE_MS);
  });
  const buttons = CONTROLS.map(({ cap, text, act }) => {
    const button = element("button", { type: "button", "aria-keyshortcuts": cap }, element("kbd", { "aria-hidden": "true" }, cap), text);
    // With the focus left on it, Space would repeat this button instead of playing.
    button.addEventListener("mousedown", (event) => event.preventDefault());
    button.addEventListener("click", () => act(audio));
    return button;
  });
  const hint = element("small", {}, "With Ctrl, these keys also work while you type or choose.");
  const fault = element("p", { class: "note bad", role: "alert" });
  audio.onerror = () => (fault.textContent = "The audio broke off. Reload the page, or pass over this item.");
  // The desk hides an item behind a notice, where nobody could stop it.
  new ResizeObserver(() => audio.offsetParent || audio.pause()).observe(audio);
  return element("div", { class: "player" }, audio, element("div", { class: "actions" }, ...buttons), hint, fault);
}

addEventListener("keydown", (event) => {
  const control = CONTROLS.find(({ key }) => key === event.key);
  const audio = control && document.querySelector(".player audio");
  if (!audio?.offsetParent || event.metaKey || event.altKey || event.defaultPrevented) return;
  const typing = "input, textarea, select, dialog";
  const taken = event.target.closest(control.act === toggle ? `${typing}, button, summary, audio` : typing);
  if (taken && !event.ctrlKey) return;
  event.preventDefault();
  if (!(event.repeat && control.act === toggle)) control.act(audio);
});
