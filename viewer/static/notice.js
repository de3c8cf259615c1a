// Tells the reader what is wrong, in the same way on every page.
import { h, setChildren } from "./dom.js";

/** An error's message and, unless what was asked for does not exist, a button that calls `retry`. */
export function failure(error, retry) {
  const button = error.status !== 404 && h("button", { onclick: () => retry() }, "Try again");
  return h("span.wt-failure", { "data-testid": "failure" }, h("span", error.message), button);
}

export function scanningWords(share) {
  return `Scanning the file… ${Math.floor(share * 100)}%`;
}

/** The wait for suspects. */
export function rankingView(share) {
  const words = `Reading each screenshot once, to rank the flags… ${Math.floor(share * 100)}%`;
  return [h("div", words), h("progress", { value: share, "aria-label": "Ranking the flags" })];
}

/** A line that shows a lasting note or, until `recover` is called, an error. */
export class Notice {
  element = h(".wt-notice", { role: "status" });
  #note = null;
  #failure = null;

  say(note) {
    this.#note = note;
    if (!this.#failure) setChildren(this.element, note);
  }

  fail(error, retry) {
    this.#failure = failure(error, retry);
    setChildren(this.element, this.#failure);
  }

  recover() {
    if (!this.#failure) return;
    this.#failure = null;
    this.say(this.#note);
  }
}
