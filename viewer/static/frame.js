// What every page has: the dataset's name, and the tab's icon.
import { h } from "./dom.js";

export default function (root, { name, isDemo }) {
  const label = isDemo ? [h("b", "Demo"), " made-up episodes, not the dataset"] : name;
  root.append(h(".wt-dataset", { "data-testid": "dataset" }, label));
  document.querySelector("link[rel~=icon]").href = new URL("icon.svg", import.meta.url);
}
