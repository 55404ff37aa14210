// Sends a file, and follows the job that reads it.

import { address, call, credentials, refusal, unreachable } from "./api.js";
import { element, setText } from "./dom.js";

const FIRST_POLL_MS = 100;
const LAST_POLL_MS = 1000;

// fetch() cannot report how much has been sent.
function send(path, form, onProgress) {
  return new Promise((resolve, reject) => {
    const sending = new XMLHttpRequest();
    sending.open("POST", address(path));
    sending.responseType = "json";
    for (const header of Object.entries(credentials())) sending.setRequestHeader(...header);
    sending.upload.onprogress = ({ loaded, total }) => onProgress(loaded / total);
    sending.onerror = () => reject(unreachable());
    sending.onload = () =>
      sending.status < 300 ? resolve(sending.response) : reject(refusal(sending.status, sending.response));
    sending.send(form);
  });
}

/** Gives the job's result. A bar stands at the end of `place` meanwhile. */
export async function uploadAndWait(path, file, options, place) {
  const words = element("span", { role: "status" }, "Sending the file");
  const bar = element("progress", { "aria-label": "Progress" });
  const meter = element("p", { class: "meter" }, words, bar);
  const form = new FormData();
  form.append("file", file);
  if (options) form.append("options", JSON.stringify(options));
  place.append(meter);
  try {
    let job = await send(path, form, (share) => (bar.value = share));
    for (let pause = FIRST_POLL_MS; !job.finished_at; pause = Math.min(pause * 1.3, LAST_POLL_MS)) {
      setText(words, job.warning ? `Waiting: ${job.warning}` : "Reading the file");
      if (job.progress) bar.value = job.progress;
      else bar.removeAttribute("value");
      await new Promise((resume) => setTimeout(resume, pause));
      // The job goes on through a lost connection, and so does the wait for it.
      job = await call("GET", `jobs/${job.id}`).catch((error) => (error.passing ? job : Promise.reject(error)));
    }
    if (job.error) throw new Error(job.error);
    return job.result;
  } finally {
    meter.remove();
  }
}
