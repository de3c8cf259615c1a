// The one Streamlit component. It loads a module of ours with its stylesheet, and calls its default export as
// `start(root, data, { signal })`. `signal` aborts when the data changes or the page is left.
const mounted = new WeakMap();

export default function ({ parentElement, data }) {
  const key = JSON.stringify(data);
  let current = mounted.get(parentElement);
  if (current?.key !== key || current.controller.signal.aborted) {
    current?.controller.abort();
    current = { key, controller: new AbortController() };
    mounted.set(parentElement, current);
    start(parentElement, data, { signal: current.controller.signal }).catch((error) => fail(parentElement, error));
  }
  return () => mounted.get(parentElement).controller.abort();
}

async function start(parent, [folder, module, data, query], context) {
  const base = new URL(`${folder}/`, location.origin);
  // A page's stylesheet leaves with it, or its classes would restyle the next page's.
  const styles = import(`${base}dom.js`).then(({ loadStyles }) => Promise.all([loadStyles("base"), loadStyles(module, parent)]));
  const [code, { writeQuery }] = await Promise.all([import(`${base}${module}.js`), import(`${base}api.js`), styles]);
  if (context.signal.aborted) return;
  if (query) writeQuery(query);
  const root = Object.assign(document.createElement("div"), { className: "wt" });
  root.dataset.module = module;
  parent.querySelector(":scope > [data-module]")?.remove();
  parent.append(root);
  code.default(root, data, context);
}

/** None of our modules may have loaded, and a browser asks for one that failed only after a reload. */
function fail(parent, error) {
  const retry = Object.assign(document.createElement("button"), { textContent: "Try again", onclick: () => location.reload() });
  const notice = Object.assign(document.createElement("p"), { textContent: "This page could not be loaded. ", role: "status" });
  notice.append(retry);
  notice.dataset.module = "";
  parent.append(notice);
  reportError(error);
}
