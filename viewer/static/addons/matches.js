// Walks a Browse result in the replay. The URL's `match` holds Browse's own query.
import { get, pageUrl } from "../api.js";
import { highlight, reveal } from "../browse/highlight.js";
import { h, loadStyles, plural } from "../dom.js";

export default function (player) {
  const query = new URLSearchParams(location.search).get("match");
  if (query == null) return;
  const text = new URLSearchParams(query).get("text");
  const back = h("a.wt-button", { href: pageUrl("browse", query), title: "Back to Browse", "data-testid": "match" }, "Matches");
  const fail = (error) => (back.textContent = error.message);
  let place = null;
  let walking = Promise.resolve();

  // Each move starts where the one before it ended, so quick presses are not lost.
  async function move(which) {
    const target = place && (await get("matches", { ...place, query }))[which];
    if (!target || player.signal.aborted) return;
    place = target;
    player.open(target.row, target.step);
  }

  function button(label, key, which) {
    const onclick = () => (walking = walking.then(() => move(which)).catch(fail));
    player.keys.bind(key, label, onclick);
    return h("button", { "aria-label": label, title: `${label} (${key})`, onclick }, which === "next" ? "Match ›" : "‹ Match");
  }

  function show({ unit, total, number, page, previous, next }) {
    const all = plural(total, unit === "episodes" ? "episode" : "step");
    back.textContent = number == null ? all : `${(number + 1).toLocaleString("en")} of ${all}`;
    back.href = pageUrl("browse", page > 1 ? `${query}&page=${page}` : query);
    [earlier.disabled, later.disabled] = [!previous, !next];
  }

  const [earlier, later] = [button("Previous match", ",", "previous"), button("Next match", ".", "next")];
  player.toolbar().append(earlier, back, later);
  loadStyles("browse/highlight");
  player.onStep(async ({ row, number, signal }) => {
    place = { row: row.id, step: number };
    if (text) highlight(player.root.querySelectorAll(".wt-scene :is(.wt-text, .wt-code, kbd), .wt-task"), text).reverse().forEach(reveal);
    await get("matches", { ...place, query }, signal).then(show, (error) => signal.aborted || fail(error));
  });
}
