// Links an episode to the others of its task.
import { get, pageUrl } from "../api.js";
import { h } from "../dom.js";

export default function (player) {
  const link = h("a.wt-button", { "data-testid": "same-task", title: "Compare it with another episode of this task" });
  const place = player.toolbar();
  let asked = null;
  let controller = new AbortController();
  place.hidden = true;
  place.append(link);

  player.onStep(() => {
    if (asked && player.episode.indexOf(asked, 0) >= 0) return;
    controller.abort();
    [asked, place.hidden] = [null, true];
  });

  // The answer may wait for the scan of every file, so it outlasts the step.
  player.onRest(async ({ row }) => {
    if (asked) return;
    [asked, controller] = [row.id, new AbortController()];
    const signal = AbortSignal.any([player.signal, controller.signal]);
    try {
      const { total } = await get("same-task", { row: row.id }, signal);
      link.textContent = `Same task (${total.toLocaleString("en")})`;
      link.href = pageUrl("compare", { a: row.id });
      place.hidden = total === 0;
    } catch {
      if (!signal.aborted) asked = null; // The player reports a server that fails, and the next step asks again.
    }
  });
}
