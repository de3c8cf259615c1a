// The Replay page: a player, with the choice of episode, the add-ons, and `row` and `step` in the address.
import { onBackOrForward, pageUrl, pushHistory, writeQuery } from "../api.js";
import { afterPaint, h } from "../dom.js";
import { loadAddons } from "./addons.js";
import { openDetails } from "./details.js";
import { EpisodeChooser } from "./picker.js";
import { openingPlace, rememberPlace } from "./place.js";
import { Player } from "./player.js";

export default function (root, { start, addons }, { signal }) {
  const player = new Replay(root, start, signal);
  onBackOrForward(signal, () => player.restore());
  // Their files would take the connections that the first screenshot needs.
  Promise.race([player.restore(), new Promise(player.onStep)]).then(() => loadAddons(addons, player));
}

class Replay extends Player {
  #transcript = h("a.wt-button", "Transcript");
  #chooser;
  #path = location.pathname;

  constructor(root, start, signal) {
    super(root, { signal });
    this.start = start;
    this.#chooser = new EpisodeChooser(root, start.configs, this.keys, (row) => this.open(row, 0));
    const details = (part) => () => this.place && openDetails(root, this.place, this.keys, part);
    this.controls.taskBar.prepend(this.#chooser.element);
    this.controls.taskBar.append(
      this.#transcript,
      this.controls.button("Prompt & JSON", "d", "System prompt, tool schemas and raw JSON", details("system")),
      this.controls.button("Keys", "?", "List the keys", details("keys")),
    );
    this.onStep(({ row, number }) => rememberPlace(start, row.id, number));
  }

  /** Opens the step that the address names. */
  restore() {
    const { row, step } = openingPlace(this.start);
    return super.open(row, Number(step));
  }

  /** A jump, from which Back returns. */
  open(row, step) {
    this.#writeAddress();
    pushHistory();
    return super.open(row, step);
  }

  refresh() {
    super.refresh();
    const { row, number: step } = this.wanted;
    this.#chooser.show(row, this.episode?.outline);
    this.#transcript.href = pageUrl("transcript", { row, step });
    this.controls.position.href = pageUrl("", { row, step });
    afterPaint(() => this.#writeAddress());
  }

  /** Slow: the browser works out the styles again, and fetches the tab's icon. */
  #writeAddress() {
    const { row, number: step } = this.wanted;
    if (this.signal.aborted || location.pathname !== this.#path) return;
    writeQuery({ ...Object.fromEntries(new URLSearchParams(location.search)), row, step });
  }
}
