// Scripts send every form whose method is "post": the server takes none. One that is submitted before they
// have arrived waits for them. This is no module, so that it runs before there is a form to submit.

{
  const waiting = new Map();
  let arrived = false;

  addEventListener("submit", (event) => {
    const form = event.target;
    if (event.defaultPrevented || form.getAttribute("method") !== "post") return;
    event.preventDefault();
    if (!arrived) return waiting.set(form, event.submitter);
    const fault = Object.assign(document.createElement("p"), { className: "note bad fault", role: "alert" });
    fault.textContent = "Nothing was sent, because a part of this page did not load. Reload the page.";
    form.querySelector(":scope > .fault")?.remove();
    form.append(fault);
  });

  addEventListener("DOMContentLoaded", () => {
    arrived = true;
    for (const [form, submitter] of waiting) form.requestSubmit(submitter);
  });
}
