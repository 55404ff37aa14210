// oidc-provider on loopback. Arguments: the folder that it is installed in, a port, the client's secret.
//
// Its sign-in page takes the account as JSON. An account's `forged` claims replace those of its
// ID token, which is signed again: with the provider's key, or with `foreign_key` another.

import { generateKeyPairSync, sign } from "node:crypto";
import { createRequire } from "node:module";
import { text } from "node:stream/consumers";
import { pathToFileURL } from "node:url";

const [folder, port, secret] = process.argv.slice(2);
const installed = createRequire(`${folder}/`).resolve("oidc-provider");
const { default: Provider } = await import(pathToFileURL(installed));

const newKey = () => generateKeyPairSync("rsa", { modulusLength: 2048 }).privateKey;
const [key, foreignKey] = [newKey(), newKey()];
const accounts = new Map();

const provider = new Provider(`http://localhost:${port}`, {
  clients: [{
    client_id: "crowdwise",
    client_secret: secret,
    // A native client may come back to any port of loopback.
    application_type: "native",
    redirect_uris: ["http://127.0.0.1/signed-in", "http://127.0.0.1/labels/signed-in"],
  }],
  jwks: { keys: [key.export({ format: "jwk" })] },
  cookies: { keys: [secret] },
  pkce: { required: () => true },
  claims: { email: ["email", "email_verified"], groups: ["groups"] },
  features: { devInteractions: { enabled: false } },
  findAccount: (_, sub) => ({ accountId: sub, claims: () => accounts.get(sub) }),
});

async function signIn(context) {
  if (context.method === "GET") {
    context.body = '<form method="post"><label>Account <input name="account"></label><button>Go on</button></form>';
    return;
  }
  const account = JSON.parse(new URLSearchParams(await text(context.req)).get("account"));
  accounts.set(account.sub, account);
  const { params } = await provider.interactionDetails(context.req, context.res);
  const grant = new provider.Grant({ accountId: account.sub, clientId: params.client_id });
  grant.addOIDCScope(params.scope);
  const result = { login: { accountId: account.sub }, consent: { grantId: await grant.save() } };
  context.status = 303;
  context.redirect(await provider.interactionResult(context.req, context.res, account.declines ? { error: "access_denied" } : result));
}

function forge(token) {
  const [header, payload] = token.split(".");
  const claims = JSON.parse(Buffer.from(payload, "base64url"));
  const { forged, foreign_key: foreign } = accounts.get(claims.sub);
  if (!forged && !foreign) return token;
  const content = `${header}.${Buffer.from(JSON.stringify({ ...claims, ...forged })).toString("base64url")}`;
  return `${content}.${sign("sha256", Buffer.from(content), foreign ? foreignKey : key).toString("base64url")}`;
}

provider.use(async (context, next) => {
  if (context.path.startsWith("/interaction/")) return signIn(context);
  await next();
  if (context.body?.id_token) context.body.id_token = forge(context.body.id_token);
});

provider.listen(port, "127.0.0.1", () => console.log("listening"));
