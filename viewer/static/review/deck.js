// The cards of one review queue, and the place in them.
import { get } from "../api.js";
import { outbox } from "./outbox.js";
import { wasSeen } from "./seen.js";

const RESERVE = 35; // cards left when the next batch is asked for
const KEPT_FOR_UNDO = 200;
const RETRY_MILLISECONDS = 1000;

export class Deck {
  /** The cards to come, the one on show first. */
  ahead = [];
  /** `{ id, should_train, note, card }` for each verdict that can be undone, oldest first. */
  judged = [];
  done = 0;
  total = null;
  problem = null;
  /** The share of the screenshots that has been read, while suspects are being found. */
  scanning = null;
  /** `{ name, blind, settles, notice }`, from the server. */
  queue = null;
  #next = 0;
  #loading = false;

  constructor(query, signal, onChange) {
    Object.assign(this, { query, signal, onChange });
  }

  get finished() {
    return this.#next == null && this.ahead.length === 0;
  }

  judge(shouldTrain, note) {
    const [card] = this.ahead;
    if (!card) return;
    const { name, blind, settles } = this.queue;
    const how = { queue: name, blind: blind && !wasSeen(card), final: settles, draw: card.draw };
    const id = outbox.add({ ...this.#about(card), ...how, should_train: shouldTrain, note });
    this.judged = [...this.judged.slice(-KEPT_FOR_UNDO), { id, should_train: shouldTrain, note, card: this.ahead.shift() }];
    this.done += 1;
    this.onChange();
    this.fill();
  }

  /** Returns the verdict that was withdrawn. */
  undo() {
    const last = this.judged.at(-1);
    if (!last) return null;
    outbox.add({ ...this.#about(last.card), undoes: last.id });
    this.ahead.unshift(this.judged.pop().card);
    this.done -= 1;
    this.onChange();
    return last;
  }

  async fill() {
    if (this.#loading || this.#next == null || this.ahead.length > RESERVE || this.signal.aborted) return;
    this.#loading = true;
    try {
      // The server must know of verdicts from before a reload, or it would deal their steps again.
      if (this.total == null) await outbox.flush();
      const progress = (share) => ((this.scanning = share), this.onChange());
      this.#take(await get("review/batch", { ...this.query, start: this.#next }, this.signal, progress));
      this.problem = null;
    } catch (error) {
      this.problem = error.status ? error.message : "The viewer cannot be reached. Retrying…";
      setTimeout(() => this.fill(), RETRY_MILLISECONDS);
    }
    this.#loading = false;
    this.scanning = null;
    if (!this.signal.aborted) this.onChange();
  }

  #take({ cards, next, total, done, judged, draw, queue }) {
    for (const card of [...cards, ...judged.map(({ card }) => card)]) card.draw = draw;
    if (this.total == null) Object.assign(this, { total, done, judged, queue });
    this.ahead.push(...cards);
    this.#next = next;
  }

  #about({ row, step, key }) {
    return { row, step, key, reviewer: this.query.reviewer, dataset: this.query.dataset };
  }
}
