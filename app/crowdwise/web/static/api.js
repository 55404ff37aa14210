// The annotator's token, and calls to the API with it.

const TOKEN = "crowdwise-token";
const TIMEOUT_MS = 20_000;

/** `status` is the HTTP status, or 0 when no whole reply came. */
export class ApiError extends Error {
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

/** Moves the link's token from the address bar to this tab's storage, where a reload finds it. */
function takeToken() {
  const offered = location.hash.slice(1);
  history.replaceState(null, "", location.pathname + location.search);
  try {
    if (offered) sessionStorage.setItem(TOKEN, offered);
    return sessionStorage.getItem(TOKEN);
  } catch {
    return offered; // The browser blocks storage, so the token lasts until a reload.
  }
}

const token = takeToken();
export const hasToken = Boolean(token);

// Another invite link opened in this tab changes only the fragment, which loads nothing.
addEventListener("hashchange", () => location.reload());

async function request(method, path, body, read) {
  let response;
  try {
    response = await fetch(path, {
      method,
      headers: { Authorization: `Bearer ${token}`, "Content-Type": "application/json" },
      body: body && JSON.stringify(body),
      signal: AbortSignal.timeout(TIMEOUT_MS),
    });
    if (response.ok) return await read(response);
  } catch {
    throw new ApiError("the server cannot be reached", 0);
  }
  // A proxy's error page is not JSON.
  const problem = await response.json().catch(() => ({}));
  throw new ApiError(problem.detail ?? `the server replied ${response.status}`, response.status);
}

export const call = (method, path, body) =>
  request(method, `api/v1/${path}`, body, (response) => response.json());

let shownBlob;

/** An address that an <img> can load. An uploaded picture needs the token, which it cannot send. */
export async function pictureSource(url) {
  if (!url?.startsWith("/")) return url;
  const blob = await request("GET", url.slice(1), undefined, (response) => response.blob());
  if (shownBlob) URL.revokeObjectURL(shownBlob);
  return (shownBlob = URL.createObjectURL(blob));
}
