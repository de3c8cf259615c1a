// Chooses an episode: a menu of configs, and a dialog that finds one by its task or by a row's id.
import { getWhenScanned } from "../api.js";
import { h, plural, setChildren } from "../dom.js";

export function configMenu(configs, onPick) {
  const onchange = ({ target }) => (target.blur(), onPick(`${target.value}/0`));
  return h("select", { "aria-label": "Config", onchange }, configs.map((name) => h("option", { value: name }, name)));
}

/** Shows a row's config in the menu, also when the row itself cannot be read. */
export function chooseConfigOf(menu, row) {
  menu.value = row.slice(0, row.lastIndexOf("/"));
  menu.selectedIndex = Math.max(menu.selectedIndex, 0);
}

/** The picker's label. `outline` is what the `episode` route gives. */
export function pickerLabel({ number, total }) {
  return total ? `Episode ${number} of ${total.toLocaleString("en")} ▾` : "Episodes ▾";
}

export function openPicker(root, config, onPick) {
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
      const { episodes, total } = await getWhenScanned("episodes", query, signal, (text) => (status.textContent = text));
      status.textContent = plural(total, "episode") + (total > episodes.length ? `; the first ${episodes.length} are shown` : "");
      setChildren(list, episodes.map(item));
    } catch (error) {
      if (!signal.aborted) status.textContent = error.message;
    }
  }

  let refreshed = refresh();
  input.addEventListener("input", () => (refreshed = refresh()));
  input.addEventListener("keydown", ({ key }) => key === "Enter" && refreshed.then(() => list.firstChild?.click()));
  dialog.addEventListener("close", () => (controller.abort(), dialog.remove()));
  root.append(dialog);
  dialog.showModal();
}
