// Saves the episode in view as one file.
import { request, routeUrl } from "../api.js";
import { h, loadStyles } from "../dom.js";

const LABEL = "Share ▾";
const KINDS = { html: "Page that plays (.html)", gif: "Animation (.gif)", png: "Filmstrip (.png)" };

export default function (player) {
  const close = () => (menu.open = false);
  const label = h("summary", { role: "button", title: "Save this episode as a file" }, LABEL);
  const items = Object.entries(KINDS).map(([kind, words]) => h("button", { onclick: () => save(kind) }, words));
  const menu = h("details.wt-menu", { onkeydown: ({ key }) => key === "Escape" && close() }, label, h("div", items));

  async function save(kind) {
    const row = player.episode?.outline.rows[0]?.id ?? player.wanted.row;
    close();
    label.focus();
    label.textContent = "Saving…";
    player.controls.notice.recover();
    try {
      const file = await (await request(routeUrl("share", { row, kind }), { signal: player.signal })).blob();
      const href = URL.createObjectURL(file);
      h("a", { href, download: `${row.replaceAll("/", "-")}.${kind}` }).click();
      setTimeout(() => URL.revokeObjectURL(href), 60_000);
    } catch (error) {
      player.controls.notice.fail(error, () => save(kind));
    }
    label.textContent = LABEL;
  }

  loadStyles("share/menu");
  player.toolbar().append(menu);
  document.addEventListener("click", ({ target }) => menu.contains(target) || close(), { signal: player.signal });
}
