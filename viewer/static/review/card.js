// Shows one card (viewer/cards.py) with the player's own scene.
import { remembered } from "../api.js";
import { h, setChildren } from "../dom.js";
import { section } from "../player/action.js";
import { Scene } from "../player/scene.js";
import { loadScreenshot, screenshotUrl } from "../player/screenshots.js";
import { verdictsView } from "./ballot.js";
import { evidenceView, loadChange, showChange, stepLink } from "./evidence.js";

export class CardView {
  #scene = new Scene();
  #reason = this.#scene.section(5);
  #evidence = this.#scene.section(20);
  #preceding = this.#scene.section(30);
  #task = h(".wt-task.wt-text", { "data-testid": "task", tabindex: 0 });
  #position = h("span.wt-position", { "data-testid": "position" });
  #change = remembered(16, (card) => loadChange(card.row, card.step));
  #card = null;
  /** The card that can be seen: null while one is loading. */
  shown = null;
  element = h(".wt-card", h(".wt-bar.wt-top-bar", h("span.wt-label", "Task"), this.#task, this.#position), this.#scene.element);

  /** `blind` leaves out links too, since the replay shows every flag. */
  constructor(blind) {
    this.link = blind ? (row, step) => `${row} step ${step}` : stepLink;
    this.element.classList.toggle("wt-blind", blind);
    this.blind = blind;
  }

  async show(card) {
    if (card === this.#card) return;
    this.#card = card;
    this.shown = null;
    this.element.hidden = !card;
    // Cleared at once: while a screenshot loads, a key must not seem to be about the step before.
    this.#scene.clear();
    if (!card) return;
    this.#task.textContent = card.task;
    setChildren(this.#position, this.link(card.row, card.step), ` · side ${card.side}`);
    const [image, after, ...others] = await Promise.all(pictures(card));
    if (card !== this.#card) return;
    this.#scene.show(card, card.script, { observation: card.script.observation.text, image, after, others });
    if (this.blind) this.element.querySelector("[data-testid=flag]").remove();
    this.shown = card;
    const evidence = h(".wt-evidence", { "data-testid": "evidence" }, evidenceView(card.evidence, this.link));
    const said = card.verdicts.length > 0 && section("Verdicts so far", h("div", { "data-testid": "verdicts" }, verdictsView(card.verdicts)));
    setChildren(this.#reason, card.reason && section("Why it is here", h(".wt-text", { "data-testid": "reason" }, card.reason)), said);
    setChildren(this.#evidence, section("Evidence", evidence));
    setChildren(this.#preceding, section("Preceding steps, latest first", precedingView(card)));
    const change = image && after && (await this.#change(card));
    if (change && card === this.#card) evidence.append(showChange(change, this.#scene.stage));
  }

  prefetch(card) {
    pictures(card);
    if (card.script.image != null && card.after.image != null) this.#change(card);
  }
}

/** Starts loading the screenshot, the one after it, and any other image that the step was given. */
function pictures({ row, key, script, after }) {
  const load = (id, image) => loadScreenshot(screenshotUrl({ id, version: key }, image));
  return [load(row, script.image), load(after.row, after.image), ...script.other_images.map((image) => load(row, image))];
}

function precedingView({ preceding }) {
  const line = ({ row, step, action, arguments: text }) =>
    h("li", { title: `${row} step ${step}: ${text}` }, h("span.wt-muted", String(step)), h("strong", action ?? "unparsed"), h("span", text));
  return preceding.length ? h("ol.wt-preceding", { tabindex: 0 }, preceding.map(line)) : h(".wt-muted", "None");
}
