// The step at which the replay and the transcript open: the URL's, or else the last one that this tab showed.

/** `start` is what `starting_row` in viewer/page.py gives. */
export function openingPlace(start) {
  const query = new URLSearchParams(location.search);
  if (query.has("row")) return { row: query.get("row"), step: query.get("step") };
  return JSON.parse(sessionStorage.getItem(keyOf(start))) ?? { row: start.row, step: null };
}

export function rememberPlace(start, row, step) {
  sessionStorage.setItem(keyOf(start), JSON.stringify({ row, step: step == null ? null : String(step) }));
}

function keyOf({ dataset }) {
  return `webtraj-place:${dataset}`;
}
