// Calls to the API: with the manager's cookie, or with a token.

const TIMEOUT_MS = 30_000;

/** The site's address, which a proxy may have put under any path. */
export const root = new URL("../", import.meta.url);
export const address = (path) => new URL(`api/v1/${path}`, root);

/** A name as the last step of a path. A browser would resolve "." and "..", however they are written. */
export const pathStep = (name) => ([".", ".."].includes(name) ? `-?name=${name}` : encodeURIComponent(name));

/** `status` is the HTTP status, or 0 when no whole reply came. */
class ApiError extends Error {
  constructor(message, status) {
    super(message);
    this.status = status;
  }

  /** The same request may work if it is sent again. */
  get passing() {
    return [0, 408, 429].includes(this.status) || this.status >= 500;
  }
}

export const unreachable = () => new ApiError("the server cannot be reached", 0);

/** `problem` is null for a proxy's error page, which is not JSON. */
export const refusal = (status, problem) =>
  new ApiError(problem?.detail ?? `the server replied ${status}`, status);

let token;

export function useToken(value) {
  token = value;
}

const preferences = {};

/** An item's id can give its class away, so a page where someone judges blind never asks for one. */
export function hideItemIds() {
  preferences["X-Hide-Item-Ids"] = "true";
}

/** With this header, the server knows a second try for the first, even if the first one's reply was lost. */
export const once = () => ({ "Idempotency-Key": crypto.getRandomValues(new Uint32Array(4)).join("-") });

export function credentials() {
  if (token) return { Authorization: `Bearer ${token}` };
  return { "X-CSRF-Token": document.querySelector("meta[name=csrf-token]")?.content ?? "" };
}

export async function request(url, options, read) {
  let response;
  try {
    const headers = { ...credentials(), ...preferences, "Content-Type": "application/json", ...options.headers };
    response = await fetch(url, { signal: AbortSignal.timeout(TIMEOUT_MS), ...options, headers });
    if (response.ok) return await read(response);
  } catch {
    throw unreachable();
  }
  throw refusal(response.status, await response.json().catch(() => null));
}

/** JavaScript would round a whole number of more than 15 digits, such as an order's. */
const keepingDigits = (_, value, context) =>
  typeof value === "number" && Math.abs(value) > Number.MAX_SAFE_INTEGER && /^-?\d+$/.test(context?.source) ? context.source : value;

export const call = (method, path, body, headers) =>
  request(address(path), { method, headers, body: body && JSON.stringify(body) }, async (reply) => JSON.parse(await reply.text(), keepingDigits));
