// Takes a verdict on any step of the replay. These correct flags, but are not random and enter no estimate.
import { get, remembered } from "../api.js";
import { h, loadStyles, setChildren } from "../dom.js";
import { Ballot, verdictName } from "../review/ballot.js";
import { outbox } from "../review/outbox.js";
import { askReviewer, knownReviewer } from "../review/reviewer.js";

export default function (player) {
  const panel = player.panel(90);
  const said = h(".wt-muted.wt-text", { "data-testid": "verdicts" });
  const missed = h(".wt-trouble", { hidden: true, role: "alert" }, "Not recorded: that key came while a step was loading.");
  const ballot = new Ballot({ keys: player.keys, signal: player.signal, judge: inTurn(judge), undo: inTurn(undo) });
  const controls = [missed, said, h(".wt-bar", ballot.buttons), h(".wt-bar", ballot.fields)];
  const load = remembered(200, (query) => get("review/row", JSON.parse(query)));
  /** A row's key, and its verdicts, to which those given here are added. */
  const recordOf = (row) => load(JSON.stringify({ row: row.id, version: row.version }));
  let turn = Promise.resolve();
  panel.classList.add("wt-verdict");
  loadStyles("review/shared");

  player.onStep(() => {
    said.textContent = ballot.note = "";
    setChildren(panel, controls);
    showVerdicts().catch(showProblem);
  });

  /** Fixes the step at the key press, and then keeps the presses in order while a row's key is fetched. */
  function inTurn(action) {
    return (...choice) => {
      const { current } = player;
      missed.hidden = Boolean(current);
      if (current) turn = turn.then(() => action(current, ...choice)).then(showVerdicts).catch(showProblem);
    };
  }

  async function judge({ row, number }, shouldTrain, note) {
    const reviewer = knownReviewer() ?? (await askReviewer(player.root));
    if (!reviewer) return;
    const { key, verdicts } = await recordOf(row);
    const verdict = { row: row.id, step: number, key, reviewer, should_train: shouldTrain, note, in_replay: true };
    verdicts.push({ ...verdict, id: outbox.add(verdict) });
  }

  /** Leaves a sample's verdicts alone: withdrawing one with its flag in view would bias the estimate. */
  async function undo({ row, number }) {
    const [{ key, verdicts }, reviewer] = [await recordOf(row), knownReviewer()];
    const at = verdicts.findLastIndex((it) => it.step === number && it.reviewer === reviewer && it.origin !== "sample");
    if (at < 0) return;
    outbox.add({ row: row.id, step: number, key, reviewer, in_replay: true, undoes: verdicts[at].id });
    verdicts.splice(at, 1);
  }

  async function showVerdicts() {
    const { current } = player;
    if (!current) return;
    const { verdicts } = await recordOf(current.row);
    if (current !== player.current) return;
    const latest = new Map(verdicts.filter(({ step }) => step === current.number).map((it) => [it.reviewer, it]));
    const words = ({ reviewer, should_train, note }) => `${reviewer}: ${verdictName(should_train)}${note && ` (${note})`}`;
    said.textContent = [...latest.values()].map(words).join(" · ") || "No verdict on this step yet.";
  }

  function showProblem(error) {
    said.textContent = `No verdict can be recorded for this row now: ${error.message}`;
  }
}
