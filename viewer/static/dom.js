// Builds elements. Strings become text nodes, so nothing from the data is ever parsed as HTML.

/** `h("button.primary", { title: "Next", onclick }, "text", child)`; null and false children are left out. */
export function h(spec, ...rest) {
  const [tag, ...classes] = spec.split(".");
  return fill(document.createElement(tag || "div"), classes, rest);
}

/** The same for SVG. */
export function svg(spec, ...rest) {
  const [tag, ...classes] = spec.split(".");
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), classes, rest);
}

/** Replaces an element's children, by the same rules. */
export function setChildren(element, ...children) {
  element.replaceChildren(...present(children));
}

function fill(element, classes, rest) {
  element.classList.add(...classes.filter(Boolean));
  const attributes = rest[0]?.constructor === Object ? rest.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name.slice(2), value);
    else if (value != null && value !== false) element.setAttribute(name, value === true ? "" : value);
  }
  element.append(...present(rest));
  return element;
}

function present(children) {
  return children.flat(3).filter((child) => child != null && child !== false && child !== "");
}

/** For work that should not hold up the frame that answers a key. */
export function afterPaint(work) {
  requestAnimationFrame(() => setTimeout(work));
}

const styles = new WeakMap();

/** Loads `static/<name>.css` once. It applies for as long as `holder` is in the page. */
export function loadStyles(name, holder = document.head) {
  const loaded = styles.get(holder) ?? styles.set(holder, {}).get(holder);
  const href = new URL(`${name}.css`, import.meta.url);
  return (loaded[name] ??= new Promise((done) => holder.append(h("link", { rel: "stylesheet", href, onload: done, onerror: done }))));
}

/** `kind` is S, O, masked, trained, switch or context. */
export function badge(kind, words) {
  return h(`span.wt-badge.wt-badge-${kind}`, words);
}

export function plural(count, noun, nouns = `${noun}s`) {
  return `${count.toLocaleString("en")} ${count === 1 ? noun : nouns}`;
}
