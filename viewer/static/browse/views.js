// The three ways to draw a page of entries (webtraj/catalog/entries.py). `match` is the query that found them.
import { pageUrl, routeUrl } from "../api.js";
import { badge, h } from "../dom.js";

export function episodesTable(entries, match) {
  const count = (value) => h("span.wt-number", value || h("span.wt-muted", "0"));
  return table("episodes", ["Episode", "Sides", "Steps", "Masked", "Switches", "Matches", "Task"], entries, match, (entry) => [
    h("span.wt-id", entry.episode),
    h("span.wt-sides", [...entry.sides].map(side)),
    [entry.num_steps, entry.num_masked, entry.num_switches, entry.num_matches].map(count),
    h("div", excerpt(entry.task), entry.detail && excerpt(entry.detail, ".wt-muted")),
  ]);
}

export function stepsTable(entries, match) {
  return table("steps", ["Row", "Step", "Side", "Action", "Mask", "Text", "Task"], entries, match, (entry) => [
    h("span.wt-id", entry.row),
    h("span.wt-number", entry.step),
    h("span", side(entry.side)),
    h(`span.wt-id.${entry.action === "switch" ? "wt-switches" : ""}`, entry.action),
    entry.masked ? h("span", maskedTag()) : h("span.wt-muted", "trained"),
    excerpt(entry.detail),
    excerpt(entry.task, ".wt-muted"),
  ]);
}

export function sheet(entries, match) {
  const notice = h(".wt-notice", { hidden: true });
  // An image does not say why it failed, so the first to fail is asked for again.
  const explain = async ({ target }) => {
    target.replaceWith(h("span.wt-muted", "No screenshot"));
    if (!notice.hidden) return;
    notice.hidden = false;
    const unknown = () => ({ error: "Some screenshots could not be loaded." });
    notice.textContent = (await fetch(target.src).then((response) => response.json()).catch(unknown)).error;
  };
  const tile = (entry) => {
    const { row, step, action, task } = entry;
    return h(
      `a.wt-tile.${entry.masked ? "wt-tile-masked" : ""}`,
      { ...link(entry, match), title: `${action} · ${task.before}${task.hit}${task.after}` },
      h(".wt-crop", h("img", { src: routeUrl("crop", { row, step }), alt: action, onerror: explain })),
      entry.masked && maskedTag(),
      h(".wt-caption", `${row} · ${step}`, action !== "click" && ` · ${action}`),
    );
  };
  return [notice, h(".wt-tiles", entries.map(tile))];
}

function table(kind, headings, entries, match, cells) {
  return h(
    `.wt-entries.wt-entries-${kind}`,
    h(".wt-line.wt-heading", headings.map((heading) => h("span.wt-label", heading))),
    entries.map((entry) => h("a.wt-line", link(entry, match), cells(entry))),
  );
}

function link({ row, step }, match) {
  return { href: pageUrl("", { row, step, match }), "data-testid": "entry" };
}

function excerpt({ field, before, hit, after }, classes = "") {
  return h(`.wt-excerpt${classes}`, hit && field !== "task" && h("span.wt-label", field), before, hit && h("mark", hit), after);
}

function side(letter) {
  return badge(letter, letter);
}

function maskedTag() {
  return badge("masked", "MASKED");
}
