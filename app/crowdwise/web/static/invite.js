// The annotator's loop: ask for a task, show it, save the answer, ask again.

import { call, hasToken, pictureSource } from "./api.js";
import * as view from "./view.js";

const RECONNECT_SECONDS = 3;
const RESUMES = "This page carries on by itself.";
const WAITS = {
  paused: "The work is paused.",
  others_are_better_placed: "There is no task for you just now.",
  budget_reserved: "The rest of the budget is held by tasks that others have open.",
  tasks_outstanding: "The remaining items are with other people.",
};
const ENDS = {
  budget_spent: "The project's budget cannot pay for another answer.",
  nothing_left: "There are no more items for you.",
  target_reached: "The project has all the answers it needs.",
  quota_reached: "You have reached your limit of tasks.",
};

/** The task that can be answered now. Null while a request is out, so no press counts twice. */
let task = null;

function showSignedOut() {
  view.showNotice("This link does not work", "Ask the person who invited you for a new one.");
}

function wait(title, reason, seconds) {
  view.showNotice(title, `${reason} ${RESUMES}`);
  setTimeout(advance, seconds * 1000);
}

async function advance() {
  view.showBusy(true);
  try {
    const me = await call("GET", "me");
    view.showAnnotator(me);
    const reply = await call("POST", `projects/${me.project_id}/next-task`);
    if (reply.status === "task") {
      const picture = await view.loadPicture(await pictureSource(reply.task.item.image_url));
      task = reply.task;
      view.showTask(task, picture);
    } else if (reply.status === "wait") {
      wait("Waiting for a task", WAITS[reply.reason] ?? "", reply.retry_after);
    } else {
      view.showNotice("All done, thank you", ENDS[reply.reason] ?? "", "Check for more");
    }
  } catch (error) {
    if (error.status === 401 || error.status === 403) showSignedOut();
    else wait("Reconnecting", `No task could be loaded: ${error.message}.`, RECONNECT_SECONDS);
  }
  view.showBusy(false);
}

async function save(action, body) {
  if (!task) return;
  const sent = task;
  task = null;
  view.showBusy(true);
  try {
    await call("POST", `tasks/${sent.id}/${action}`, body);
  } catch (error) {
    view.showBusy(false);
    const failure = `Your ${action} was not saved: ${error.message}.`;
    if (error.status === 401) {
      view.showProblem(failure, "Continue");
    } else if ([404, 409, 422].includes(error.status)) {
      view.showProblem(failure, "Next task");
    } else {
      task = sent;
      view.showProblem(`${failure} Please try again.`);
    }
    return;
  }
  await advance();
}

function onPress(event) {
  const button = event.target.closest("button");
  // The second half of a double click would answer an item that nobody has read.
  if (!button || event.detail > 1) return;
  if (button.id === "onward") {
    button.hidden = true;
    advance();
  } else if (button.id === "skip") {
    save("skip");
  } else {
    save("answer", { label: button.value });
  }
}

function onKey(event) {
  if (event.repeat) {
    // A held Enter would press the focused button for item after item.
    if (event.key === "Enter") event.preventDefault();
    return;
  }
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  const classButton = view.byId("classes").children[view.CLASS_KEYS.indexOf(event.key)];
  (event.key.toLowerCase() === "s" ? view.byId("skip") : classButton)?.click();
}

view.byId("controls").addEventListener("click", onPress);
addEventListener("keydown", onKey);
if (hasToken) advance();
else view.showNotice("Open your invite link", "The whole link, as you were sent it, signs you in.");
