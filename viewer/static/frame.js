// What every page has: the dataset's name, and the tab's icon.
import { h, setChildren } from "./dom.js";

export default function (root, { name, isDemo }) {
  const label = isDemo ? [h("b", "Demo"), " made-up episodes, not the dataset"] : name;
  root.className = "wt-dataset";
  root.dataset.testid = "dataset";
  setChildren(root, label);
  document.querySelector("link[rel~=icon]").href = new URL("icon.svg", import.meta.url);
}
