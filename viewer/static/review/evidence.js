// Draws the evidence of webtraj/checks/evidence.py, and the pixels that a step changed.
import { get, pageUrl } from "../api.js";
import { h, svg } from "../dom.js";

const WORD = /([\p{L}\p{N}_]+)/u;

/** A link that opens a step in the replay. `open` does it without loading the page. */
export function stepLink(row, step, open) {
  const onclick = open && ((event) => (event.preventDefault(), open(row, step)));
  return h("a", { href: pageUrl("", { row, step }), target: open ? null : "_blank", onclick }, `${row} step ${step}`);
}

/** `link(row, step)` names an earlier step. */
export function evidenceView({ likenesses, statements }, link) {
  return [
    statements.map(({ text, exact, row, step }) => fact(exact, text, row && [" ", link(row, step), "."])),
    likenesses.map((likeness) => likenessView(likeness, link)),
  ];
}

/** Resolves to null when there are no two screenshots to compare; the stage says why. */
export function loadChange(row, step, signal) {
  return get("change", { row, step }, signal).catch(() => null);
}

/** Outlines the change on both screenshots, and returns its sentence. */
export function showChange(change, stage) {
  if (!change) return null;
  if (!change.box) return fact(false, "No pixel changed after this step.");
  const [left, top, right, bottom] = change.box;
  const box = { x: left, y: top, width: right - left, height: bottom - top, "data-testid": "changed" };
  for (const layer of [stage.layer(), stage.afterLayer()]) layer?.append(svg("rect.wt-changed", box));
  const share = change.share < 0.001 ? "Under 0.1" : (change.share * 100).toFixed(1);
  return fact(false, `${share}% of the pixels changed, inside the dashed box.`);
}

function fact(exact, ...content) {
  const title = exact
    ? "Recomputed exactly, by the rule on the dataset's card. The files hold no reasons."
    : "Only a hint. A model judged the O side, and its reasons are not in the files.";
  return h(".wt-fact", h(exact ? "span.wt-tag.wt-exact" : "span.wt-tag", { title }, exact ? "recomputed" : "hint"), h("span", content));
}

function likenessView({ text, earlier_text: earlier, row, step, added, dropped, score }, link) {
  const facts = [added.length + dropped.length === 0 && " · the same words", score != null && ` · Jaccard ${score.toFixed(2)}`];
  return h(
    ".wt-likeness",
    h(".wt-muted", "Closest earlier: ", link(row, step), facts),
    h("dl.wt-fields", h("dt", "then"), stressed(earlier, dropped, "del"), h("dt", "now"), stressed(text, added, "ins")),
  );
}

function stressed(text, words, tag) {
  return h("dd.wt-text", text.split(WORD).map((piece) => (words.includes(piece.toLowerCase()) ? h(tag, piece) : piece)));
}
