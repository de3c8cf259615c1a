// Talks to the routes in viewer/routes/, and makes the pages' URLs.

/** The URL of one of our routes. */
export function routeUrl(path, query = {}) {
  return `${new URL(`../${path}`, import.meta.url)}?${new URLSearchParams(query)}`;
}

/** The URL of a page; "" is the replay. */
export function pageUrl(path, query = {}) {
  return `${new URL(`../../${path}`, import.meta.url)}?${new URLSearchParams(query)}`;
}

const RETRY_MILLISECONDS = 350;
let addressTimer;

/** Keeps a page's state in the address bar, without a new entry for the Back button. */
export function writeQuery(query) {
  const text = String(new URLSearchParams(query)).replaceAll("%2F", "/");
  const { pathname } = location;
  clearTimeout(addressTimer);
  try {
    history.replaceState(history.state, "", pathname + (text && `?${text}`));
  } catch {
    // Browsers throw when the address changes too often: Safari past 100 times in 30 seconds.
    addressTimer = setTimeout(() => location.pathname === pathname && writeQuery(query), RETRY_MILLISECONDS);
  }
}

/** Leaves the present address for the Back button. Call it before a jump within the page. */
export function pushHistory() {
  try {
    history.pushState(history.state, "");
  } catch {
    // Too many changes, as in `writeQuery`. The jump itself goes ahead.
  }
}

/** Calls `listener` when Back or Forward stays within this page. Streamlit is not told, since it would rerun. */
export function onBackOrForward(signal, listener) {
  const { pathname } = location;
  const handle = (event) => location.pathname === pathname && (event.stopImmediatePropagation(), listener());
  addEventListener("popstate", handle, { signal, capture: true });
}

/** `fetch` that rejects with a plain message: the server's own, with `error.status`, when it answered. */
export async function request(url, options = {}) {
  const response = await fetch(url, options).catch(unreachable);
  if (response.ok) return response;
  const body = await response.json().catch(() => ({ error: `The viewer answered with status ${response.status}.` }));
  throw Object.assign(new Error(body.error), { status: response.status });
}

/** Asks again for as long as the answer waits for background work, and tells `onProgress` the share that is done. */
export async function get(path, query, signal, onProgress) {
  for (;;) {
    const response = await request(routeUrl(path, query), { signal });
    const answer = await response.json().catch(unreachable);
    if (response.status !== 202) return answer;
    onProgress?.(answer.progress);
  }
}

export async function post(path, body) {
  const headers = { "Content-Type": "application/json" };
  return (await request(routeUrl(path), { method: "POST", headers, body: JSON.stringify(body) })).json().catch(unreachable);
}

/** Remembers the promises that `load` returns, for the latest `size` keys. Failures are forgotten. */
export function remembered(size, load) {
  const known = new Map();
  return (key) => {
    const promise = known.get(key) ?? load(key);
    if (!known.delete(key)) promise.catch(() => known.delete(key));
    known.set(key, promise);
    if (known.size > size) known.delete(known.keys().next().value);
    return promise;
  };
}

function unreachable(error) {
  throw error.name === "AbortError" ? error : new Error("The viewer does not answer. Check that it is still running.");
}
