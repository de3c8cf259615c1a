// Shows the evidence beside each step of the replay.
import { get } from "../api.js";
import { h, loadStyles, setChildren } from "../dom.js";
import { section } from "../player/action.js";
import { evidenceView, loadChange, showChange, stepLink } from "../review/evidence.js";

// Someone skimming through steps is not reading, and their keys should not wait behind these requests.
const PAUSE_MILLISECONDS = 120;

export default function (player) {
  const panel = player.panel(30);
  const link = (row, step) => stepLink(row, step, (...place) => player.open(...place));
  panel.classList.add("wt-reserved");
  loadStyles("review/shared");

  player.onStep(async ({ row, number, step, signal }) => {
    await new Promise((resume) => setTimeout(resume, PAUSE_MILLISECONDS));
    signal.throwIfAborted();
    const changing = step.image != null && loadChange(row.id, number, signal);
    const facts = await get("evidence", { row: row.id, step: number }, signal).then(
      ({ evidence }) => evidenceView(evidence, link),
      (error) => h(".wt-muted", error.message),
    );
    const change = await changing;
    signal.throwIfAborted();
    setChildren(panel, section("Evidence", h(".wt-evidence", { "data-testid": "evidence" }, facts, showChange(change, player.stage))));
  });
}
