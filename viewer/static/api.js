// Talks to the routes in viewer/routes/, and makes the pages' URLs.

/** The URL of one of our routes. */
export function routeUrl(path, query = {}) {
  return `${new URL(`../${path}`, import.meta.url)}?${new URLSearchParams(query)}`;
}

/** The URL of a page; "" is the replay. */
export function pageUrl(path, query = {}) {
  return `${new URL(`../../${path}`, import.meta.url)}?${new URLSearchParams(query)}`;
}

/** Keeps a page's state in the address bar, without a new entry for the Back button. */
export function writeQuery(query) {
  const text = String(new URLSearchParams(query)).replaceAll("%2F", "/");
  history.replaceState(history.state, "", location.pathname + (text && `?${text}`));
}

/** Rejects with the server's own message, and with `error.status` when the server answered. */
export async function get(path, query, signal) {
  return read(await fetch(routeUrl(path, query), { signal }));
}

export async function post(path, body) {
  const headers = { "Content-Type": "application/json" };
  return read(await fetch(routeUrl(path), { method: "POST", headers, body: JSON.stringify(body) }));
}

/** Asks again for as long as the route answers that the catalog is being built. */
export async function getWhenScanned(path, query, signal, onProgress) {
  for (;;) {
    const answer = await get(path, query, signal);
    if (!("scanning" in answer)) return answer;
    onProgress(`Scanning the file… ${Math.round(answer.scanning * 100)}%`);
  }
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

async function read(response) {
  if (response.ok) return response.json();
  const body = await response.json().catch(() => ({ error: `The viewer answered with status ${response.status}.` }));
  throw Object.assign(new Error(body.error), { status: response.status });
}
