// The controls of Browse's filter. Their keys and values are those of webtraj/catalog/filters.py.
import { h } from "../dom.js";

const TYPING_MILLISECONDS = 300;
const TENTHS = Array.from({ length: 10 }, (_, tenth) => [String(tenth), `${10 * tenth}–${10 * tenth + 10}%`]);

/** `change` is called with `{ key: value }`, and `clear` to drop every condition. */
export function filterBar(query, { choices, maxText }, change, clear) {
  const select = (key, label, options) => {
    const chosen = query.getAll(key);
    // A link may name several values, or one that this dataset lacks.
    const known = !chosen.length || (chosen.length === 1 && options.some(([value]) => value === chosen[0]));
    const all = [[[], "Any"], ...options.map(([value, text]) => [[value], text]), ...(known ? [] : [[chosen, chosen.join(", ")]])];
    const option = ([values, text]) => h("option", { value: values.join(), selected: values.join() === chosen.join() }, text);
    const onchange = ({ target }) => change({ [key]: all[target.selectedIndex][0] });
    return field(label, h("select", { "aria-label": label, onchange }, all.map(option)));
  };
  const input = (key, label, attributes) => {
    let timer;
    const apply = ({ target }) => (clearTimeout(timer), target.isConnected && change({ [key]: target.value }));
    const later = (event) => (clearTimeout(timer), event.isComposing || (timer = setTimeout(apply, TYPING_MILLISECONDS, event)));
    const onkeydown = (event) => event.key === "Enter" && !event.isComposing && apply(event);
    const handlers = { oninput: later, oncompositionend: later, onkeydown };
    return field(label, h("input", { ...attributes, ...handlers, "aria-label": label, value: query.get(key) }));
  };
  const named = (key) => choices[key].map((name) => [name, name]);
  const either = (yes, no) => [["true", yes], ["false", no]];
  return h(
    ".wt-filters",
    input("text", "Search", { type: "search", maxlength: maxText, placeholder: "Tasks, reasoning, arguments, observations" }),
    select("config", "Config", named("config")),
    select("side", "Side", [["S", "S · search"], ["O", "O · operation"]]),
    select("action", "Action", named("action")),
    select("masked", "Mask", either("Masked", "Trained")),
    select("has_point", "Point", either("With", "Without")),
    select("tenth", "Position", TENTHS),
    select("has_switch", "Switch", either("Has one", "Has none")),
    (choices.disagrees.length > 0 || query.has("disagrees")) && select("disagrees", "Disagrees with", named("disagrees")),
    input("min_steps", "Min steps", { type: "number", min: 0 }),
    input("max_steps", "Max steps", { type: "number", min: 0 }),
    h("button", { onclick: clear }, "Clear"),
  );
}

function field(label, control) {
  return h("label", h("span.wt-label", label), control);
}
