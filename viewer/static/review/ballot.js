// The buttons, keys and note with which a verdict is given, on the Review page and in the replay.
import { h } from "../dom.js";
import { outbox } from "./outbox.js";

const CHOICES = [
  { name: "Train", value: true, digit: "1", letter: "t" },
  { name: "Mask", value: false, digit: "2", letter: "m" },
  { name: "Unsure", value: null, digit: "3", letter: "u" },
];

export function verdictName(shouldTrain) {
  return CHOICES.find(({ value }) => value === shouldTrain).name.toLowerCase();
}

export class Ballot {
  #note = h("input.wt-grow", { placeholder: "Note (n), saved with your next verdict", "aria-label": "Note", maxlength: 10_000 });
  #saving = h("span.wt-muted", { "data-testid": "saving", role: "status" });

  /** `judge(shouldTrain, note)` and `undo()` do the work. `letters` adds T, M and U, which the replay uses otherwise. */
  constructor({ keys, signal, judge, undo, letters = false }) {
    const button = (shortcuts, name, label, action) => {
      // A key that is held down must not judge steps that nobody has seen.
      keys.bind(shortcuts, label, (event) => event.repeat || action());
      return h("button", { title: label, onclick: action }, h("kbd", shortcuts[0]), name);
    };
    const choices = CHOICES.map(({ name, value, digit, letter }) =>
      button(letters ? [letter, digit] : [digit], name, `Verdict: ${name.toLowerCase()}`, () => judge(value, this.note)),
    );
    this.buttons = [...choices, button(["z"], "Undo", "Undo your last verdict", undo)];
    this.fields = [this.#note, this.#saving];
    keys.bind("n", "Write a note for the verdict", () => this.#note.focus());
    this.#note.addEventListener("keydown", ({ key, isComposing }) => {
      if (["Enter", "Escape"].includes(key) && !isComposing) this.#note.blur();
    });
    outbox.addEventListener("change", () => this.#showSaving(), { signal });
    outbox.flush();
  }

  get note() {
    return this.#note.value.trim().toWellFormed();
  }

  set note(text) {
    this.#note.value = text;
  }

  #showSaving() {
    const { size, problem } = outbox;
    const waiting = problem ? `${size} kept in this browser, retrying. ${problem}` : "Saving…";
    this.#saving.textContent = size ? waiting : "All saved";
    this.#saving.classList.toggle("wt-trouble", Boolean(size && problem));
  }
}
