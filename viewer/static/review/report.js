// The review's report. Python has worked out and worded everything.
import { get, pageUrl } from "../api.js";
import { h, plural, setChildren } from "../dom.js";
import { stepLink } from "./evidence.js";
import { outbox } from "./outbox.js";
import { markSeen } from "./seen.js";

export default async function (root, { queue, query, signal, change }) {
  await outbox.flush();
  const report = await get("review/report", { part: queue.part, ...(query.has("points") && { points: query.get("points") }) }, signal);
  const { part, points, figures, strata, estimates, agreement, remarks, others, disputes, copy } = report;
  const bars = strata.map((line, at) => ({ ...line, "0 to 100%": estimates[at] && bar(estimates[at]) }));
  const other = (part) => h("li", "Also sampled, with a report of its own: ", h("a", { href: pageUrl("review", `view=Report&${part}`) }, part));
  const precision = { type: "number", min: 0.1, max: 50, step: "any", value: points, onchange: ({ target }) => setTimeout(change, 0, { points: target.value }) };
  const settle = disputes > 0 && h("button", { onclick: () => change({ view: "Disputes" }) }, `See the ${plural(disputes, "disputed step")}`);
  setChildren(
    root,
    h(
      ".wt-report",
      { "data-testid": "report" },
      h(".wt-bar", h(".wt-muted.wt-grow", `Subset: ${part || "the whole dataset"}`), settle, h("label.wt-bar.wt-muted", "Wanted precision, ± points", h("input", precision))),
      h(".wt-figures", figures.map(figure)),
      table(bars),
      agreement.length > 0 && h("section", h(".wt-label", "Agreement between reviewers"), table(agreement)),
      h("ul", remarks.map((remark) => h("li", remark)), others.map(other)),
      copyView(copy),
    ),
  );
}

function figure({ title, rate, detail }) {
  return h(".wt-figure", { "data-testid": "figure" }, h(".wt-label", title), h("strong", rate), h("span", detail));
}

function copyView({ masked, trained, changes, command, remote, hasRuns }) {
  markSeen(changes);
  const line = ({ row, step, loss, reason }) => ({ Step: stepLink(row, step), Becomes: loss ? "trained" : "masked", Because: reason });
  const counts = `Over the whole dataset, verdicts would mask ${plural(masked, "step")} and train ${plural(trained, "step")}.`;
  const how = remote ? "Download the dataset, and name its folder as DATA:" : "This writes the copy, and leaves the original as it is:";
  const more = masked + trained > changes.length && h(".wt-muted", `These are the first ${changes.length}. The copy lists them all.`);
  return h("section.wt-copy", { "data-testid": "copy" }, h(".wt-label", "The corrected copy"), h("div", `${counts} ${hasRuns ? "The copy holds only the first of this viewer's folders. " : ""}${how}`), h(".wt-code", command), table(changes.map(line)), more);
}

export function table(lines) {
  const cells = (tag, values) => h("tr", values.map((value) => h(tag, value)));
  const body = lines.map((line) => cells("td", Object.values(line)));
  return lines.length > 0 && h("table.wt-table", h("thead", cells("th", Object.keys(lines[0]))), h("tbody", body));
}

function bar({ rate, low, high }) {
  const span = h("i", { style: `left: ${low * 100}%; width: ${(high - low) * 100}%` });
  return h(".wt-interval", span, h("b", { style: `left: ${rate * 100}%` }));
}
