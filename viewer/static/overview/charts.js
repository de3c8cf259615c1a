// Charts from plain elements. A bar is `{ label, value, text, title, href }`, and a colour names a CSS variable.
import { h, plural, svg } from "../dom.js";

export function percent(part, whole) {
  return `${(whole ? (100 * part) / whole : 0).toFixed(1)}%`;
}

export function barChart(bars, colour) {
  return chart("wt-bars", bars, colour);
}

export function columnChart(bars, colour) {
  return chart("wt-columns", bars, colour);
}

/** Shaded by the square root of the count, so that a few hot cells do not hide the rest. */
export function heatMap(cells, colour) {
  const most = Math.max(...cells.flat());
  if (!most) return h(".wt-heat.wt-muted", "No such step has a point.");
  const cell = (count, x, y) =>
    count > 0 && svg("rect", { x, y, width: 1, height: 1, "fill-opacity": Math.sqrt(count / most) }, svg("title", plural(count, "step")));
  const attributes = { viewBox: `0 0 ${cells[0].length} ${cells.length}`, fill: `var(${colour})`, "shape-rendering": "crispEdges" };
  return svg("svg.wt-heat", attributes, cells.map((line, y) => line.map((count, x) => cell(count, x, y))));
}

function chart(kind, bars, colour) {
  const most = bars.reduce((most, bar) => Math.max(most, bar.value), 0) || 1;
  const draw = ({ label, value, text, title, href }) =>
    h(
      "a",
      { href, title: `${label}: ${title}`, style: `--share: ${value / most}`, "data-label": label },
      h("span.wt-chart-name", label),
      h("span.wt-chart-track", value > 0 && h("span.wt-fill"), h("span.wt-value", text)),
    );
  return h(`.wt-chart.${kind}`, { style: `--colour: var(${colour})` }, bars.map(draw));
}
