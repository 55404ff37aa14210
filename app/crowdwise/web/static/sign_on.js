// Leaving for the identity provider, and coming back.

import { call } from "./api.js";
import { byId } from "./dom.js";
import { attempt, showFault } from "./feedback.js";

export async function signOn(purpose) {
  const next = new URLSearchParams(location.search).get("next") ?? "";
  location.assign((await call("POST", "single-sign-on", { next, ...purpose })).url);
}

document.addEventListener("submit", (event) => {
  const purpose = event.target.dataset.signOn;
  if (!purpose) return;
  event.preventDefault();
  attempt(event.target, () => signOn(JSON.parse(purpose)));
});

async function comeBack(card) {
  const query = new URLSearchParams(location.search);
  history.replaceState(null, "", location.pathname);
  const [code, iss, error] = ["code", "iss", "error"].map((part) => query.get(part));
  try {
    location.replace((await call("POST", "single-sign-on/returns", { state: query.get("state") ?? "", code, iss, error })).url);
  } catch (refusal) {
    card.querySelector("h1").textContent = "You are not signed in";
    showFault(card, refusal);
    byId("again").hidden = false;
  }
}

if (byId("returning")) comeBack(byId("returning"));
