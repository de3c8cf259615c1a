// Reviewing: one step at a time, one key for each verdict.
import { get } from "../api.js";
import { afterPaint, h, plural, setChildren } from "../dom.js";
import { Keys } from "../keys.js";
import { rankingView } from "../notice.js";
import { Ballot, verdictName } from "./ballot.js";
import { CardView } from "./card.js";
import { Deck } from "./deck.js";
import { evidenceView, stepLink } from "./evidence.js";
import { outbox } from "./outbox.js";
import { askReviewer, knownReviewer } from "./reviewer.js";
import { markSeen } from "./seen.js";

const PREFETCHED = 6;
const ROUND = 50; // a sample has no natural end, so its progress runs to the next multiple of this

export default async function start(root, settings) {
  const { queue, query, signal } = settings;
  // Letters meant for the search box must not land in the name, or become verdicts.
  const typing = document.activeElement.matches("input:not([type=checkbox])") && document.activeElement;
  root.replaceChildren();
  // Not modal, so that the menu and the report stay within reach of someone who gives no name.
  while (!knownReviewer() && !signal.aborted) {
    const named = askReviewer(root, { modal: false });
    if (typing) typing.focus();
    await named;
  }
  if (signal.aborted) return;
  const turn = new AbortController();
  const rename = () => askReviewer(root).then(() => (turn.abort(), start(root, settings)));
  const asked = { ...queue, blind: query.get("blind") !== "false", reviewer: knownReviewer(), dataset: outbox.dataset };
  const { page } = new Review(root, asked, AbortSignal.any([signal, turn.signal]), rename);
  if (document.activeElement !== typing) page.focus({ preventScroll: true }); // away from a menu, which would swallow the keys
}

class Review {
  #progress = h("progress");
  #count = h("span", { "data-testid": "progress" });
  #last = h(".wt-last.wt-bar", { "data-testid": "last" });
  #notice = h(".wt-notice", { role: "status" });
  #remark = h(".wt-muted", { "data-testid": "remark" });
  #missed = h("span.wt-trouble", { hidden: true, role: "alert" }, "Not recorded: that key came while the step was loading.");
  #card = null;

  constructor(root, query, signal, rename) {
    const keys = new Keys(signal);
    this.query = query;
    this.view = new CardView(query.blind);
    this.deck = new Deck(query, signal, () => this.#refresh());
    const judge = (shouldTrain, note) => {
      this.#missed.hidden = Boolean(this.view.shown) || this.deck.finished;
      if (this.view.shown) this.deck.judge(shouldTrain, note);
    };
    const undo = () => (this.ballot.note = this.deck.undo()?.note ?? this.ballot.note);
    this.ballot = new Ballot({ keys, signal, judge, undo, letters: true });
    keys.bind("f", "Show the flag of the step just judged", () => this.#reveal());
    const reviewer = h("button.wt-reviewer", { title: "Change the reviewer", onclick: rename }, query.reviewer);
    const bar = h(".wt-bar.wt-ballot", this.ballot.buttons, this.ballot.fields, this.#progress, this.#count, reviewer);
    this.page = h(".wt-review", { tabindex: -1 }, bar, this.#last, this.#remark, this.#notice, this.view.element);
    setChildren(root, this.page);
    this.#refresh();
    this.deck.fill();
  }

  #refresh() {
    const { ahead, finished, problem, scanning, queue } = this.deck;
    const card = ahead[0] ?? null;
    if (card !== this.#card) this.ballot.note = "";
    this.view.show((this.#card = card));
    if (card && !queue.blind) markSeen([card]);
    const pass = scanning != null && rankingView(scanning);
    setChildren(this.#notice, card ? "" : finished ? this.#farewell() : pass || (problem ?? "Loading…"));
    this.#remark.textContent = queue?.notice ?? "";
    this.#showProgress();
    this.#showLast();
    afterPaint(() => ahead.slice(1, 1 + PREFETCHED).forEach((next) => this.view.prefetch(next)));
  }

  #farewell() {
    return this.deck.total ? "You have reviewed every step of this queue." : "No step matches. Choose another subset or queue.";
  }

  #showProgress() {
    const { done, total } = this.deck;
    const goal = this.query.kind === "sample" ? Math.min(total, (Math.floor(done / ROUND) + 1) * ROUND) : total;
    Object.assign(this.#progress, { max: goal || 1, value: done });
    this.#count.textContent = total == null ? "" : `${done.toLocaleString("en")} of ${goal.toLocaleString("en")}`;
  }

  #showLast() {
    const { judged, total, queue } = this.deck;
    const last = judged.at(-1);
    const steps = `${plural(total ?? 0, "step")}${this.query.part ? ` with ${this.query.part}` : ""}`;
    const about =
      this.query.kind === "sample"
        ? `Should this step be learnt from? Drawn at random from ${steps}; stop whenever you like.`
        : queue?.settles
        ? `Should this step be learnt from? A queue of ${steps}: your verdict is final.`
        : `Should this step be learnt from? A queue of ${steps}: it corrects flags, but enters no estimate.`;
    const said = last && [
      h("span", `You said ${verdictName(last.should_train)} for ${last.card.row} step ${last.card.step}.`),
      h("button", { onclick: () => this.#reveal() }, h("kbd", "f"), "Show its flag"),
    ];
    setChildren(this.#last, h("span.wt-muted.wt-grow", total != null && about, this.query.blind && queue && !queue.blind && " Its verdicts do not count as blind."), this.#missed, said);
  }

  /** Only on request: seeing each flag would teach reviewers the masks' habits, and tempt them to undo. */
  async #reveal() {
    const last = this.deck.judged.at(-1);
    if (!last) return;
    const { row, step } = last.card;
    const { loss, evidence, reason } = await get("evidence", { row, step, suspect: this.query.kind === "suspects" }).catch(() => ({}));
    if (!evidence || last !== this.deck.judged.at(-1)) return;
    markSeen([last.card]);
    const flag = [stepLink(row, step), ` is ${loss ? "trained" : "masked"} in the file. You said ${verdictName(last.should_train)}.`];
    setChildren(this.#last, h(".wt-evidence", h("strong", flag), reason, evidenceView(evidence, stepLink)));
  }
}
