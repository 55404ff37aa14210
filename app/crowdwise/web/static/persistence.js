// Loading and saving at the desk, through lost connections. One request is out at a time.

import * as desk from "./desk.js";

const RETRY_SECONDS = 3;
/** Someone who was pressing keys at a stuck page must not answer the next item unseen. */
const SETTLE_MS = 600;

let timer;
let pending = null;

export function after(seconds, act) {
  clearTimeout(timer);
  timer = setTimeout(act, seconds * 1000);
}

/** `show` fetches something and puts it on the desk. */
export async function load(show) {
  clearTimeout(timer);
  desk.setBusy(true);
  try {
    await show();
  } catch (error) {
    if (error.status === 401) {
      desk.showNotice("This link does not work", "Ask the person who invited you for a new one.");
    } else if (error.status === 403) {
      desk.showNotice("This page is not for you", "Only reviewers and managers can review items.");
    } else {
      desk.showNotice("Reconnecting", `Nothing could be loaded: ${error.message}. This page carries on by itself.`);
      after(RETRY_SECONDS, () => load(show));
    }
  }
  desk.setBusy(false);
}

/** `send` must be safe to repeat. Once it has gone through, `next` is loaded. */
export async function save(what, send, next) {
  clearTimeout(timer);
  desk.setBusy(true);
  const retried = Boolean(pending);
  pending = null;
  try {
    await send();
  } catch (error) {
    const failure = `${what} was not saved: ${error.message}.`;
    if (error.passing) {
      pending = () => save(what, send, next);
      desk.showProblem(`${failure} This page keeps trying.`, "retry");
      after(RETRY_SECONDS, pending);
    } else {
      desk.showProblem(failure, "onward");
    }
    return desk.setBusy(false);
  }
  await load(async () => {
    await next();
    if (retried) await new Promise((resume) => setTimeout(resume, SETTLE_MS));
  });
}

export const retry = () => pending();

addEventListener("online", () => pending?.());
addEventListener("beforeunload", (event) => pending && event.preventDefault());
