// The annotator's loop: ask for a task, show it, save the answer, ask again.

import { call, hideItemIds, useToken } from "./api.js";
import * as desk from "./desk.js";
import { byId, counted, name } from "./dom.js";
import { contentOf } from "./item_view.js";
import { after, load, retry, save } from "./persistence.js";
import { recall, remember, takeFragment } from "./tab_memory.js";

const WAITS = {
  paused: "The work is paused, with no end set, so you need not stay.",
  others_are_better_placed: "The work is going to others just now, and there may be none left for you.",
  budget_reserved: "The rest of the budget is held by tasks that others have open.",
  tasks_outstanding: "The remaining items are with other people.",
};
const SENT_HOME = {
  left_to_others: "The remaining work is going to others, who are at it now.",
  kept_for_others: "The rest of the budget is kept for people who have not started yet.",
};
const ENDS = {
  budget_spent: "The project's budget cannot pay for another answer.",
  nothing_left: "There are no more items for you.",
  target_reached: "The project has all the answers it needs.",
  quota_reached: "You have reached your limit of tasks.",
};
const TEST_BANNER = "This is part of the entry test. A skip or a flag counts as a wrong answer.";
const LOOK_FOR_ITEMS_SECONDS = 30;

let me;
let task;
/** The latest answer and its item, which Undo brings back. */
let last;
let undoing = false;

const money = (amount) => `${amount} ${me.currency}`.trim();

/** As on a clock: 2:05, or 1:02:05. */
function clockTime(seconds) {
  const whole = Math.round(seconds);
  const [hours, minutes] = [Math.floor(whole / 3600), Math.floor(whole / 60) % 60];
  const padded = (number) => String(number).padStart(2, "0");
  return hours ? `${hours}:${padded(minutes)}:${padded(whole % 60)} h` : `${minutes}:${padded(whole % 60)} min`;
}

function payFor({ price, hourly_rate: rate, max_seconds: most }) {
  // Their pay, if any, comes from elsewhere.
  if (!Number(rate ?? price)) return "";
  return rate ? `Pays ${money(rate)} an hour, for up to ${clockTime(most)} on this item` : `Pays ${money(price)}`;
}

async function showMe() {
  const fresh = await call("GET", "me");
  // Replies can cross, and the count never falls.
  if (me && fresh.answer_count < me.answer_count) return;
  me = fresh;
  last ??= recall(`answered-${me.id}`);
  document.title = `${me.project_name} · crowdwise`;
  byId("project").textContent = me.project_name;
  // Time pays in millionths, which nobody wants to read.
  const earned = me.paid_seconds ? `${money(me.earned.replace(/(\.\d\d)\d+/, "$1"))} in ${clockTime(me.paid_seconds)}` : money(me.earned);
  byId("tally").replaceChildren(name(me.name), ` · ${counted(me.answer_count, "answer")}${Number(me.earned) || Number(me.price) ? ` · earned ${earned}` : ""}`);
  byId("to-review").hidden = !me.reviewer;
  byId("to-audit").hidden = !me.audit_id;
  byId("to-judge").hidden = !me.certificate_id;
  desk.showGuide(me);
}

function when(moment) {
  const date = new Date(moment);
  const day = date.toDateString() === new Date().toDateString() ? {} : { weekday: "long", day: "numeric", month: "long" };
  return date.toLocaleString("en", { ...day, hour: "numeric", minute: "2-digit" });
}

const tomorrow = () => when(new Date().setUTCHours(24, 0, 0, 0));

function waitOf({ reason, detail, come_back_at: latest }) {
  if (detail === "items_changing") return "Items are being added or removed, which seldom takes long.";
  if (latest) return `${WAITS[reason]} Those tasks end by ${when(latest)}, and seldom leave any work, so you need not stay.`;
  return reason === "tasks_outstanding" ? "crowdwise is checking whether any item needs another answer." : (WAITS[reason] ?? "");
}

/** The title and the text. */
function endOf({ reason, detail, come_back_at: later, completion_code: code }) {
  if (later && !code) return ["No work for you just now", `${SENT_HOME[detail]} You need not stay. In case they leave some, look again after ${when(later)}.`];
  if (detail === "no_items") return ["Nothing to label yet", "This project has no items just now. This page looks again by itself."];
  if (detail === "daily_quota") return ["That is all for today", `You have reached your daily limit of tasks. You can go on from ${tomorrow()}.`];
  if (detail !== "failed_test") return ["All done, thank you", ENDS[reason] ?? ""];
  const pay = Number(me.earned) ? ` You are still paid ${money(me.earned)} for your ${counted(me.answer_count, "answer")}.` : "";
  return ["You did not pass the entry test", `There are no more tasks for you in this project.${pay}`];
}

async function showEnd(reply) {
  await showMe();
  const [title, text] = endOf(reply);
  const code = reply.completion_code ? ` Your completion code is ${reply.completion_code}.` : "";
  // Only the first correction of a test's last answer can change its verdict.
  const final = reply.detail === "failed_test" && last?.corrected;
  desk.showNotice(title, `${text}${code}`, ["check", last && !final && "undo"], reply.completion_url);
  if (reply.detail === "no_items" || (reply.come_back_at && !code)) after(LOOK_FOR_ITEMS_SECONDS, () => load(showNext));
}

async function showNext() {
  if (!me) await showMe();
  // A judge is taken to the judging once, and is then free to come back.
  if (me.certificate_id && recall("judging") !== me.certificate_id) {
    remember("judging", me.certificate_id);
    if (recall("judging")) return byId("to-judge").click();
  }
  const reply = await call("POST", `projects/${me.project_id}/next-task`);
  const undo = last && "undo";
  undoing = false;
  if (reply.status === "done") return showEnd(reply);
  if (reply.status === "task") {
    task = reply.task;
    const banner = reply.in_entry_test ? [TEST_BANNER] : [];
    desk.showItem(task.item, await contentOf(task.item), [undo, "skip", "flag"], { banner, aside: payFor(task) });
  } else {
    const meanwhile = me.reviewer ? " Meanwhile, you could work the review queue." : "";
    desk.showNotice("Waiting for a task", `${waitOf(reply)} This page carries on by itself.${meanwhile}`, [undo]);
    after(reply.retry_after, () => load(showNext));
  }
  // Not waited for: the item is what the annotator needs at once.
  showMe().catch(() => {});
}

async function showLast() {
  const banner = ["You answered", ...desk.quoted(last.values), ". Choose again, or keep it. You are paid once either way."];
  desk.showItem(last.item, await contentOf(last.item), ["keep"], { banner, earlier: last.values });
  undoing = true;
}

function answer(values) {
  const [path, item] = undoing ? [`answers/${last.id}/correction`, last.item] : [`tasks/${task.id}/answer`, task.item];
  const send = async () => {
    const saved = await call("POST", path, { values });
    // The reply has a pair in the item's own order. A correction needs it as it was shown.
    last = remember(`answered-${me.id}`, { id: saved.id, values, item, corrected: Boolean(saved.replaces_id) });
  };
  save(`Your answer${desk.quotedText(values)}`, send, showNext);
}

async function passOver(action, body) {
  await call("POST", `tasks/${task.id}/${action}`, body);
  // Undo would now seem to mean this, and would bring back the item before it.
  last = remember(`answered-${me.id}`, null);
}

function flag() {
  byId("flagging").querySelector("form").reset();
  byId("flagging").showModal();
}

byId("flagging").addEventListener("submit", ({ submitter }) => {
  const comment = byId("comment").value.trim();
  if (submitter.value !== "send" || !comment) return;
  save("Your flag", () => passOver("flag", { comment }), showNext);
});
byId("comment").addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  event.target.form.querySelector("[value=send]").click();
});

const onward = () => load(showNext);
desk.listen({
  answer,
  flag,
  retry,
  // The refusal may have been of a class that has since been renamed.
  onward: () => load(() => showMe().then(showNext)),
  check: onward,
  keep: onward,
  undo: () => load(showLast),
  skip: () => save("Your skip", () => passOver("skip"), showNext),
});

const token = takeFragment("token");
useToken(token);
hideItemIds();
if (token) onward();
else desk.showNotice("Open your invite link", "The whole link, as you were sent it, signs you in.");
