// The bars above the timeline, and the keys that do the same.
import { h } from "../dom.js";
import { Notice } from "../notice.js";

/** A button with its key. To turn it off set `ariaDisabled`, since a `disabled` button would lose the focus. */
export function keyButton(keys, text, key, label, action) {
  keys.bind(key, label, action);
  const shortcut = [key].flat().at(-1).trim() || "Space";
  return h("button", { title: `${label} (${shortcut})`, onclick: action }, text);
}

/** Setting even the same value would have the browser lay the bar out again. */
function update(element, property, value) {
  if (element[property] !== value) element[property] = value;
}

export class Controls {
  #buttons = [];
  #task = h(".wt-task.wt-text.wt-scroll", { "data-testid": "task", tabindex: 0 });
  position = h("a.wt-position", { "data-testid": "position" });
  taskBar = h(".wt-bar.wt-top-bar", this.#task);
  notice = new Notice();
  addons = h(".wt-bar");

  constructor(player) {
    this.player = player;
    const seek = (property, by) => () => player.episode?.find(player.index, by, property) ?? -1;
    const toStep = (text, key, label, target) =>
      this.button(text, key, label, () => player.go(target()), () => player.episode?.steps[target()]);

    this.play = this.button("Play", " ", "Play or pause", () => player.togglePlaying());
    const stepBar = h(
      ".wt-bar.wt-step-bar",
      toStep("← Previous", ["ArrowLeft", "k"], "Previous step", () => player.index - 1),
      this.play,
      toStep("Next →", ["ArrowRight", "j"], "Next step", () => player.index + 1),
      toStep("Next masked", "m", "Next masked step", seek("masked", 1)),
      toStep("Next switch", "s", "Next switch", seek("isSwitch", 1)),
      this.position,
      this.addons,
    );
    player.keys.bind("M", "Previous masked step", () => player.go(seek("masked", -1)()));
    player.keys.bind("S", "Previous switch", () => player.go(seek("isSwitch", -1)()));
    player.keys.bind("Home", "First step", () => player.go(0));
    player.keys.bind("End", "Last step", () => player.go(player.episode?.steps.length - 1));
    this.elements = [this.taskBar, stepBar, this.notice.element];
  }

  showTask(task) {
    if (this.#task.textContent === task) return;
    this.#task.textContent = task;
    this.#task.scrollTop = 0;
  }

  refresh() {
    const { episode, place, playing } = this.player;
    for (const { element, enabled } of this.#buttons) update(element, "ariaDisabled", String(!enabled()));
    update(this.play, "textContent", playing ? "Pause" : "Play");
    const inEpisode = place && episode.outline.total ? ` · ${episode.counter(place.episodeStep)}` : "";
    this.position.textContent = place ? `${place.row} · step ${place.number}${inEpisode}` : "";
  }

  button(text, keys, label, action, enabled = () => true) {
    const element = keyButton(this.player.keys, text, keys, label, () => enabled() && action());
    this.#buttons.push({ element, enabled });
    return element;
  }
}
