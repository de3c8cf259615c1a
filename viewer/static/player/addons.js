// Loads the player's add-ons: each file in static/addons/, whose default export is called once with this object.
//
//   player.current          { row, number, step }: the row's script (catalog/script.py), the step's number in that
//                           row, and its script. Null while a step is loading, so a key never acts on the wrong one.
//   player.onStep(listener) Called just after a step is painted, with `current` and a `signal` that aborts when the
//                           step is left. Pass the signal to `get`; an abort is no error.
//   player.onRest(listener) The same, once the step has been in view for a moment: for what asks the server.
//   player.panel(order)     A section of the side panel, emptied at every step. The reasoning has order 50.
//   player.toolbar()        A lasting place among the controls.
//   player.stage            The Stage: `stage.layer()` draws on the screenshot, `stage.afterLayer()` on the one after.
//   player.keys             The Keys: `keys.bind(key, label, action)`.
//   player.open(row, step)  Goes to any step of any row. Back returns from it.
//   player.signal           Aborts when the page is left.
import { afterPaint } from "../dom.js";

// Someone skimming through steps is not reading, and their keys should not wait behind add-ons' requests.
const REST_MILLISECONDS = 120;

export async function loadAddons(names, player) {
  // A browser asks for a module that failed only after a reload.
  const fail = () => (player.controls.notice.fail(new Error("A part of this page could not be loaded."), () => location.reload()), []);
  const modules = await Promise.all(names.map((name) => import(`../addons/${name}.js`))).catch(fail);
  for (const module of modules) module.default(player);
}

export class StepListeners {
  #listeners = [];
  #controller = new AbortController();
  #painted = null;

  /** Aborts when the present step is left. */
  get signal() {
    return this.#controller.signal;
  }

  add(listener) {
    this.#listeners.push(listener);
    if (this.#painted) this.#call(listener);
  }

  addForRest(listener) {
    this.add(async (painted) => {
      await new Promise((resume) => setTimeout(resume, REST_MILLISECONDS));
      if (!painted.signal.aborted) await listener(painted);
    });
  }

  leave() {
    this.#controller.abort();
    this.#controller = new AbortController();
    this.#painted = null;
  }

  /** Waits for the paint, so that add-ons never slow a key press. */
  enter(current) {
    const { signal } = this.#controller;
    afterPaint(() => {
      if (signal.aborted) return;
      this.#painted = { ...current, signal };
      for (const listener of this.#listeners) this.#call(listener);
    });
  }

  async #call(listener) {
    const painted = this.#painted;
    try {
      await listener(painted);
    } catch (error) {
      if (!painted.signal.aborted) throw error;
    }
  }
}
