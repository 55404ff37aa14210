// Signing in, and making an account.

import { call, root, useToken } from "./api.js";
import { byId } from "./dom.js";
import { attempt, onSubmit } from "./feedback.js";
import { readFields } from "./fields.js";
import { signOn } from "./sign_on.js";
import { remember, takeFragment } from "./tab_memory.js";

function goOn() {
  remember("entry", null);
  // Appended to the root, so that it cannot redirect to another site.
  location.replace(root + (new URLSearchParams(location.search).get("next") ?? ""));
}

function signIn(form, fragment) {
  // The demo's link carries its password.
  const offered = new URLSearchParams(fragment ?? "");
  for (const field of ["name", "password"]) byId(field).value ||= offered.get(field) ?? "";
  onSubmit(form, async () => {
    await call("POST", "session", readFields(form));
    goOn();
  });
}

async function invitationFor(token) {
  useToken(token.trim());
  return new URL((await call("POST", "invitations", {})).url).hash.slice(1);
}

function join(form, invitation) {
  if (invitation) byId("token")?.closest(".field").remove();
  async function invited() {
    const { token, ...account } = readFields(form);
    if (!invitation && !token) throw new Error("open the whole link that you were sent");
    invitation ||= await invitationFor(token);
    return { invitation, ...account };
  }
  const bySignOn = async () => signOn({ invitation: (await invited()).invitation });
  byId("join-by-sign-on")?.addEventListener("click", () => attempt(form, bySignOn));
  onSubmit(form, async () => {
    if (!byId("password")) return bySignOn();
    await call("POST", "managers", await invited());
    goOn();
  });
}

if (byId("sign-in")) signIn(byId("sign-in"), takeFragment("demo"));
if (byId("join")) join(byId("join"), takeFragment("entry"));
