// Loading and saving at the desk, through lost connections. One request is out at a time.

import * as desk from "./desk.js";
import { dropDraft } from "./drafts.js";
import { explain } from "./refusals.js";

const RETRY_SECONDS = 3;
/** Someone who was pressing keys at a stuck page must not answer the next item unseen. */
const SETTLE_MS = 600;

let timer;
let pending = null;

export function after(seconds, act) {
  clearTimeout(timer);
  timer = setTimeout(act, seconds * 1000);
}

const isDeadLink = (error) => error.status === 401 && /^the token/.test(error.message);

function showDeadLink(loss = "") {
  if (document.getElementById("to-work")) return desk.showNotice("This desk has closed", `${loss} Open it again from “Your projects”, or ask for a new link.`.trim());
  desk.showNotice("This link does not work", `${loss} Ask the person who invited you: the link may have been replaced, or the project may have ended.`.trim());
}

/** `show` fetches something and puts it on the desk. */
export async function load(show) {
  clearTimeout(timer);
  desk.setBusy(true);
  try {
    await show();
  } catch (error) {
    if (isDeadLink(error)) {
      showDeadLink();
    } else if (error.status && !error.passing) {
      desk.showNotice("This page cannot go on", explain(error));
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
    dropDraft();
  } catch (error) {
    const loss = `${what} was not saved.`;
    const fault = desk.faultIn(error);
    if (error.passing) {
      pending = () => save(what, send, next);
      desk.showProblem(`${loss} ${explain(error)} This page keeps trying.`, "retry");
      after(RETRY_SECONDS, pending);
    } else if (isDeadLink(error)) {
      showDeadLink(loss);
    } else if (/ is not a class of /.test(fault?.cause)) {
      desk.showProblem(`${loss} That class${fault.named} has just been renamed or merged. Load the item again to see the new classes.`, "reload");
    } else if (fault) {
      fault.pointOut();
    } else {
      desk.showProblem(`${loss} ${explain(error)}`, "onward");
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
