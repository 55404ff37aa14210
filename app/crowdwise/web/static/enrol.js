// A join link: the offer, and then an annotator's page of one's own.

import { call, root } from "./api.js";
import { byId, counted, sentence } from "./dom.js";
import { attempt, onSubmit } from "./feedback.js";

// A platform may add its parameters after the fragment.
const [link, ...appended] = location.hash.slice(1).split(/[?&]/);
const query = new URLSearchParams([location.search.slice(1), ...appended].join("&"));
// One that was not filled in still reads {{%NAME%}}.
const given = (parameter) => query.getAll(parameter).find((value) => /^[\w-]+$/.test(value)) ?? null;
const ids = { participant_id: given("PROLIFIC_PID"), study_id: given("STUDY_ID"), session_id: given("SESSION_ID") };
const form = byId("enrol");

// The token is made here and kept, so that a lost reply or a closed tab loses no place.
const KEY = `crowdwise-enrolment-${link}-${ids.participant_id}`;
let mine = { token: `cw_${crypto.getRandomValues(new Uint32Array(8)).join("-")}`, joined: false };
try {
  mine = JSON.parse(localStorage.getItem(KEY)) ?? mine;
} catch {}

function keep() {
  try {
    localStorage.setItem(KEY, JSON.stringify(mine));
  } catch {}
}

async function enrol() {
  keep();
  await call("POST", "enrolments", { link, ...ids, name: byId("name").value.trim() || null, token: mine.token });
  mine.joined = true;
  keep();
  location.replace(new URL(`invite#${mine.token}`, root));
}

async function showOffer() {
  if (!link) throw new Error("open the whole link that you were sent");
  if (mine.joined) return enrol();
  const offer = await call("POST", "offers", { link });
  const test = offer.test_size ? ` The first ${offer.test_size} are a test, which is paid too.` : "";
  const price = `${offer.price} ${offer.currency}`.trim();
  byId("project").textContent = offer.project_name;
  byId("terms").textContent = `You would label up to ${counted(offer.max_tasks, "item")}, at ${price} each.${test}`;
  byId("naming").hidden = offer.prolific || Boolean(ids.participant_id);
  byId("name").required = !byId("naming").hidden;
  // Someone whose reply was lost may hold the last place themselves, so Start stays.
  byId("refusal").textContent = offer.refusal ? sentence(offer.refusal) : "";
  byId("offer").hidden = false;
}

onSubmit(form, enrol);
attempt(form, showOffer);
addEventListener("hashchange", () => location.hash !== "#main" && location.reload());
