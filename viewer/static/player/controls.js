// The bars above the timeline, and the keys that do the same.
import { pageUrl } from "../api.js";
import { h } from "../dom.js";
import { openDetails } from "./details.js";
import { chooseConfigOf, configMenu, openPicker, pickerLabel } from "./picker.js";
import { legend } from "./timeline.js";

export class Controls {
  #buttons = [];
  #task = h(".wt-task.wt-text", { "data-testid": "task", tabindex: 0 });
  #position = h("a.wt-position", { "data-testid": "position", title: "The link to this step" });
  #transcript = h("a.wt-button", "Transcript");
  notice = h(".wt-notice", { role: "status" });
  addons = h(".wt-bar");

  constructor(player, configs) {
    this.player = player;
    const outline = () => player.episode?.outline ?? {};
    const pick = () => openPicker(player.root, this.config.value, (row) => player.open(row, 0));
    const details = (part) => () => player.place && openDetails(player.root, player.place, player.keys, part);
    const seek = (property, by) => () => player.episode?.find(player.index, by, property) ?? -1;

    this.config = configMenu(configs, (row) => player.open(row, 0));
    this.episode = this.#button("Episodes", "e", "Pick an episode", pick);
    this.play = this.#button("Play", " ", "Play or pause", () => player.togglePlaying());
    const toEpisode = (text, key, label, which) =>
      this.#button(text, key, label, () => player.open(outline()[which], 0), () => outline()[which]);
    const toStep = (text, key, label, target) =>
      this.#button(text, key, label, () => player.go(target()), () => player.episode?.steps[target()]);

    const first = h(
      ".wt-bar.wt-top-bar",
      this.config,
      toEpisode("‹", "[", "Previous episode", "previous"),
      this.episode,
      toEpisode("›", "]", "Next episode", "next"),
      this.#task,
      this.#transcript,
      this.#button("Prompt & JSON", "d", "System prompt, tool schemas and raw JSON", details("system")),
      this.#button("Keys", "?", "List the keys", details("keys")),
    );
    const second = h(
      ".wt-bar",
      toStep("← Previous", ["ArrowLeft", "k"], "Previous step", () => player.index - 1),
      this.play,
      toStep("Next →", ["ArrowRight", "j"], "Next step", () => player.index + 1),
      toStep("Next masked", "m", "Next masked step", seek("masked", 1)),
      toStep("Next switch", "s", "Next switch", seek("isSwitch", 1)),
      this.#position,
      h(".wt-grow"),
      this.addons,
      legend(),
    );
    player.keys.bind("M", "Previous masked step", () => player.go(seek("masked", -1)()));
    player.keys.bind("S", "Previous switch", () => player.go(seek("isSwitch", -1)()));
    player.keys.bind("Home", "First step", () => player.go(0));
    player.keys.bind("End", "Last step", () => player.go(player.episode?.steps.length - 1));
    this.elements = [first, second, this.notice];
  }

  showRow({ id, task }) {
    if (this.#task.textContent !== task) this.#task.textContent = task;
    chooseConfigOf(this.config, id);
  }

  showNotice(text) {
    this.notice.textContent = text || "";
  }

  refresh() {
    const { episode, place, playing } = this.player;
    for (const { element, enabled } of this.#buttons) element.disabled = !enabled();
    this.play.textContent = playing ? "Pause" : "Play";
    this.episode.textContent = pickerLabel(episode?.outline ?? {});
    const inEpisode = place && episode.outline.total ? ` · episode step ${place.episodeStep} of 0–${episode.steps.at(-1).episodeStep}` : "";
    this.#position.textContent = place ? `${place.row} · step ${place.number}${inEpisode}` : "";
    if (!place) return;
    this.#position.href = pageUrl("", { row: place.row, step: place.number });
    this.#transcript.href = pageUrl("transcript", { row: place.row, step: place.number });
  }

  #button(text, keys, label, action, enabled = () => true) {
    const run = () => enabled() && action();
    this.player.keys.bind(keys, label, run);
    const shortcut = [keys].flat().at(-1).trim() || "Space";
    const element = h("button", { title: `${label} (${shortcut})`, onclick: run }, text);
    this.#buttons.push({ element, enabled });
    return element;
  }
}
