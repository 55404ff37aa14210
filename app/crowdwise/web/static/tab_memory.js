// What lasts through a reload of this tab. Where the browser blocks storage, nothing does.

export function recall(key) {
  try {
    return JSON.parse(sessionStorage.getItem(`crowdwise-${key}`));
  } catch {
    return null;
  }
}

export function remember(key, value) {
  try {
    sessionStorage.setItem(`crowdwise-${key}`, JSON.stringify(value));
  } catch {}
  return value;
}

/** Moves a link's secret out of the address bar and the history. */
export function takeFragment(key) {
  const offered = location.hash.slice(1);
  history.replaceState(null, "", location.pathname + location.search);
  // Another link opened in this tab changes only the fragment, which loads nothing.
  addEventListener("hashchange", () => location.hash !== "#main" && location.reload());
  return offered && offered !== "main" ? remember(key, offered) : recall(key);
}
