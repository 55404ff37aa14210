// Follows a job, such as the one that reads a file.

import { address, call, credentials, refusal, unreachable } from "./api.js";
import { element, setText } from "./dom.js";

const FIRST_POLL_MS = 100;
const LAST_POLL_MS = 1000;

// fetch() cannot report how much has been sent.
function send(path, form, onProgress, headers) {
  return new Promise((resolve, reject) => {
    const sending = new XMLHttpRequest();
    sending.open("POST", address(path));
    sending.responseType = "json";
    for (const header of Object.entries({ ...credentials(), ...headers })) sending.setRequestHeader(...header);
    sending.upload.onprogress = ({ loaded, total }) => onProgress(loaded / total);
    sending.onerror = () => reject(unreachable());
    sending.onload = () =>
      sending.status < 300 ? resolve(sending.response) : reject(refusal(sending.status, sending.response));
    sending.send(form);
  });
}

/** `running` is what to say once the file has been sent. */
export function uploadAndWait(path, file, options, place, running, headers) {
  const form = new FormData();
  form.append("file", file);
  if (options) form.append("options", JSON.stringify(options));
  return follow((onProgress) => send(path, form, onProgress, headers), place, "Sending the file", running);
}

/** Gives the result of the job that `start` gives. A bar stands at the end of `place` meanwhile. */
export async function follow(start, place, starting, running = starting) {
  const words = element("span", { role: "status" }, starting);
  const bar = element("progress", { "aria-label": "Progress" });
  const meter = element("p", { class: "meter" }, words, bar);
  place.append(meter);
  try {
    let job = await start((share) => (bar.value = share));
    for (let pause = FIRST_POLL_MS; !job.finished_at; pause = Math.min(pause * 1.3, LAST_POLL_MS)) {
      setText(words, job.warning ? `Waiting: ${job.warning}` : running);
      if (job.progress) bar.value = job.progress;
      else bar.removeAttribute("value");
      await new Promise((resume) => setTimeout(resume, pause));
      // The job goes on through a lost connection, and so does the wait for it.
      job = await call("GET", `jobs/${job.id}`).catch((error) => (error.passing ? job : Promise.reject(error)));
    }
    if (job.error) throw new Error(job.error, { cause: job.result });
    return job.result;
  } finally {
    meter.remove();
  }
}
