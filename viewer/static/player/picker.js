// Chooses an episode: a menu of configs, the neighbours, and a dialog that finds one by its task or by a row's id.
import { get } from "../api.js";
import { h, plural, setChildren } from "../dom.js";
import { failure, scanningWords } from "../notice.js";
import { keyButton } from "./controls.js";

export class EpisodeChooser {
  #outline = {};

  constructor(root, configs, keys, onPick) {
    const onchange = ({ target }) => (target.blur(), onPick(configs[target.value]));
    const neighbour = (text, key, which, label) => {
      const button = keyButton(keys, text, key, label, () => this.#outline[which] && onPick(this.#outline[which]));
      return Object.assign(button, { ariaLabel: label });
    };
    this.config = h("select", { "aria-label": "Config", onchange }, Object.keys(configs).map((name) => h("option", { value: name }, name)));
    this.previous = neighbour("‹", "[", "previous", "Previous episode");
    this.picker = keyButton(keys, "Episodes ▾", "e", "Pick an episode", () => openPicker(root, this.config.value, onPick));
    this.next = neighbour("›", "]", "next", "Next episode");
    this.element = h(".wt-bar.wt-chooser", this.config, this.previous, this.picker, this.next);
  }

  /** A row that cannot be read has no outline, and still shows its config. */
  show(row, outline = {}) {
    if (outline === this.#outline) return; // as at most steps, which this would slow
    this.#outline = outline;
    this.config.value = row.slice(0, row.lastIndexOf("/"));
    this.config.selectedIndex = Math.max(this.config.selectedIndex, 0);
    const [number, total] = [outline.number + 1, outline.total].map((count) => count?.toLocaleString("en"));
    this.picker.textContent = total ? `Episode ${number} of ${total} ▾` : "Episodes ▾";
    for (const which of ["previous", "next"]) this[which].ariaDisabled = !outline[which];
  }
}

function openPicker(root, config, onPick) {
  const input = h("input.wt-grow", { type: "search", placeholder: "Words of the task, or a row's number", "aria-label": "Find an episode" });
  const [status, list] = [h(".wt-muted"), h(".wt-scroll.wt-picks")];
  const dialog = h("dialog", h(".wt-bar", input, h("button", { onclick: () => dialog.close() }, "Close")), status, list);
  let controller;

  function item({ id, task, steps, masked, switches }) {
    const facts = [plural(steps, "step"), masked && `${masked} masked`, switches && plural(switches, "switch", "switches")];
    const onclick = () => (dialog.close(), onPick(id));
    return h("button", { onclick }, h("span.wt-code", id), h("span", task), h("span.wt-muted", facts.filter(Boolean).join(" · ")));
  }

  async function refresh() {
    controller?.abort();
    const { signal } = (controller = new AbortController());
    try {
      const query = { config, text: input.value };
      const { episodes, total, note } = await get("episodes", query, signal, (share) => (status.textContent = scanningWords(share)));
      const shown = total > episodes.length && `; the first ${episodes.length} are shown`;
      setChildren(status, plural(total, "episode"), shown, note && `. ${note}`);
      setChildren(list, episodes.map(item));
    } catch (error) {
      if (signal.aborted) return;
      setChildren(status, failure(error, refresh));
      setChildren(list);
    }
  }

  let refreshed = refresh();
  input.addEventListener("input", () => (refreshed = refresh()));
  input.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || event.isComposing) return;
    event.preventDefault(); // or the key would go on to press the button that gets the focus back
    refreshed.then(() => dialog.open && list.firstChild?.click());
  });
  dialog.addEventListener("close", () => (controller.abort(), dialog.remove()));
  root.append(dialog);
  dialog.showModal();
}
