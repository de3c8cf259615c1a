// What every page has: the dataset's name, the tab's icon and the menu.
import { h, setChildren } from "./dom.js";

export default function (root, { name, isDemo }, { signal }) {
  const label = isDemo ? [h("b", "Demo"), " made-up episodes, not the dataset"] : name;
  root.className = "wt-dataset";
  root.dataset.testid = "dataset";
  setChildren(root, label);
  document.querySelector("link[rel~=icon]").href = new URL("icon.svg", import.meta.url);
  document.addEventListener("click", reopen, { signal, capture: true });
}

/** For the menu's link to the page in view, Streamlit would empty the address and leave the page as it is. */
function reopen(event) {
  const link = event.target.closest("a[data-testid$=NavLink]");
  if (link?.pathname === location.pathname) event.stopPropagation();
}
