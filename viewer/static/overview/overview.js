// The Overview. Every bar is a link to Browse, with the filter that webtraj/catalog/overview.py gave it.
import { get, pageUrl, writeQuery } from "../api.js";
import { h, plural, setChildren } from "../dom.js";
import { barChart, columnChart, heatMap, percent } from "./charts.js";

export default function (root, { configs, totals, notice }, { signal }) {
  const [chooser, charts] = [h(".wt-bar"), h(".wt-charts")];
  let wanted;

  async function show(config) {
    wanted = config;
    writeQuery(config && { config });
    const button = (name) => h("button", { "aria-pressed": String(name === config), onclick: () => show(name) }, name || "All configs");
    setChildren(chooser, configs.length > 1 && ["", ...configs].map(button), h("span.wt-muted", "Click a bar to open its steps."));
    const drawn = await get("overview", { config }, signal).then(cards, (error) => h(".wt-notice", error.message));
    if (wanted === config) setChildren(charts, drawn);
  }

  root.append(h(".wt-overview", notice && h(".wt-notice", notice), totalsTable(totals, configs), chooser, charts));
  show(new URLSearchParams(location.search).get("config") ?? "");
}

function totalsTable([header, ...lines], configs) {
  const browse = (config) => pageUrl("browse", config ? { config } : {});
  const line = ([name, ...cells], index) =>
    h("tr", h("td", h("a", { href: browse(configs[index]) }, name)), cells.map((cell) => h("td", cell)));
  return h("table.wt-totals", { "data-testid": "totals" }, h("tr", header.map((cell) => h("th.wt-label", cell))), lines.map(line));
}

function cards(overview) {
  if (!overview.num_steps) return h(".wt-notice", "There are no steps to chart.");
  const counts = (bars, noun, view) =>
    bars.map(({ label, count, where }) => ({ label, value: count, text: count.toLocaleString("en"), title: plural(count, noun), href: link(where, view) }));
  const rates = (bars) =>
    bars.map(({ label, count, masked, where }) => ({
      label,
      value: count && masked / count,
      text: percent(masked, count),
      title: `${masked.toLocaleString("en")} of ${plural(count, "step")} are masked`,
      href: link({ ...where, masked: true }, "steps"),
    }));
  const switches = overview.switches.reduce((sum, bar) => sum + bar.count, 0);
  const share = `${plural(switches, "switch", "switches")}: ${percent(switches, overview.num_steps)} of all steps`;
  const clicks = (name, cells, colour) => card(`${name} clicks`, `${plural(cells.flat().reduce((a, b) => a + b), "step")}, by where they point on the screen`, heatMap(cells, colour));
  return [
    card("Actions", "Steps", barChart(counts(overview.actions, "step", "steps"), "--side-o")),
    card("Mask rate by action", "The share of its steps with loss 0", barChart(rates(overview.actions), "--masked")),
    h(
      ".wt-stack",
      card("Mask rate by side", "The share of its steps with loss 0", barChart(rates(overview.sides), "--masked")),
      card("Switches by direction", share, barChart(counts(overview.switches, "step", "steps"), "--switch")),
      card("Mask rate by position", "From the start of the episode to its end", columnChart(rates(overview.positions), "--masked")),
    ),
    card("Episode lengths", "Episodes, by their number of steps", columnChart(counts(overview.lengths, "episode", "episodes"), "--side-s")),
    clicks("Trained", overview.trained_clicks, "--side-o"),
    clicks("Masked", overview.masked_clicks, "--masked"),
  ];
}

function card(title, caption, chart) {
  return h("section.wt-chart-card", { "aria-label": title }, h("strong", title), h(".wt-muted", caption), chart);
}

function link(where, view) {
  const pairs = Object.entries({ view, ...where }).flatMap(([key, values]) => [values].flat().map((value) => [key, value]));
  return pageUrl("browse", pairs);
}
