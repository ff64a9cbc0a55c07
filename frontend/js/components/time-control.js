/** Play, step, slide or type a time. The choice lives in the URL. */

import { sleep } from "../lib/api.js";
import { find, html } from "../lib/html.js";
import { toast } from "./states.js";

const PLAY = "M3 1v12l10-6z";
const PAUSE = "M2 1h4v12H2zm6 0h4v12H8z";
const SPEEDS = [2, 5, 10, 20, 60];
const USUAL_SPEED = 10;
const OWNS_ARROW_KEYS = "input, select, textarea, dialog, .table-scroll";

/**
 * Where typed text points: a label, the start of one ("2013-10"), or the nearest number. Otherwise -1.
 * @param {string[]} times @param {string} text
 */
export function locate(times, text) {
  const exact = times.indexOf(text);
  if (exact >= 0) return exact;
  if (times.every((time) => Number.isFinite(+time))) {
    const distances = times.map((time) => Math.abs(+time - parseFloat(text)));
    return distances.indexOf(distances.reduce((least, distance) => Math.min(least, distance)));
  }
  const iso = text
    .trim()
    .toUpperCase()
    .replace(/[/.]/g, "-")
    .replace(" ", "T")
    .replace(/(?<!\d)\d(?!\d)/g, "0$&");
  return iso ? times.findIndex((time) => time.toUpperCase().startsWith(iso) || iso.startsWith(time)) : -1;
}

/**
 * @typedef {object} TimeOptions
 * @property {string} [key] In the URL; "time" by default.
 * @property {string} [label]
 * @property {number} [start] The index when the URL names none.
 * @property {() => Promise<unknown>} [ready] Playback waits for this before it moves on, so that no frame is skipped.
 * @property {AbortSignal} [until] When the control is dropped, if before the page is left.
 */

export class TimeControl extends HTMLElement {
  #page;
  #times;
  #options;
  #playing = false;
  #plays = 0;
  #known = { text: "", index: -1 };

  /** @param {import("../lib/page.js").Page} page @param {string[]} times @param {TimeOptions} options */
  constructor(page, times, { key = "time", label = "Time", start = 0, ready, until = page.signal }) {
    super();
    this.#page = page;
    this.#times = times;
    this.#options = { key, label, start, ready, until };
  }

  get index() {
    const text = this.#page.get(this.#options.key) ?? "";
    if (text !== this.#known.text) this.#known = { text, index: locate(this.#times, text) };
    return this.#known.index < 0 ? this.#options.start : this.#known.index;
  }

  get playing() {
    return this.#playing;
  }

  build() {
    const times = this.#times;
    const { key, label, until } = this.#options;
    const size = Math.max(times[0].length, times[times.length - 1].length) + 1;
    const speeds = SPEEDS.map(
      (speed) => html`<option value=${speed} selected=${speed === USUAL_SPEED}>${speed}/s</option>`,
    );
    this.append(
      html`<button
          type="button"
          class="primary icon"
          aria-label="Play"
          onclick=${() => this.#play(!this.#playing)}
        >
          <svg viewBox="0 0 14 14" aria-hidden="true"><path d=${PLAY}></path></svg>
        </button>
        <button type="button" class="icon" aria-label="Step back" onclick=${() => this.#step(-1)}>‹</button>
        <button type="button" class="icon" aria-label="Step forward" onclick=${() => this.#step(1)}>›</button>
        <input type="range" aria-label="${label} slider" min="0" max=${times.length - 1} />
        <input type="text" aria-label=${label} size=${size} spellcheck="false" />
        <select aria-label="Frames a second">
          ${speeds}
        </select>`,
    );
    const slider = find(this, "[type=range]", HTMLInputElement);
    const typed = find(this, "[type=text]", HTMLInputElement);
    let sliding = false;
    slider.oninput = () => {
      this.#play(false);
      this.#moveTo(slider.valueAsNumber, sliding);
      sliding = true;
    };
    slider.onchange = () => (sliding = false);
    typed.onfocus = () => this.#play(false);
    typed.onchange = () => {
      const index = locate(times, typed.value);
      if (index >= 0) this.#moveTo(index, false);
      else this.#refuse(typed.value);
      typed.value = times[this.index];
    };
    const follow = () => {
      slider.valueAsNumber = this.index;
      slider.ariaValueText = typed.value = times[this.index];
      if (this.#known.text && this.#known.index < 0) this.#refuse(this.#known.text);
    };
    this.#page.watch([key], follow, until);
    addEventListener("keydown", (event) => this.#pressed(event), { signal: until });
    addEventListener("popstate", () => this.#play(false), { signal: until });
    return this;
  }

  /** @param {string} text */
  #refuse(text) {
    toast(`There is no step at “${text}”. Type one from ${this.#times[0]} to ${this.#times.at(-1)}.`);
  }

  /** @param {KeyboardEvent} event */
  #pressed(event) {
    const direction = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    const target = event.target instanceof Element ? event.target : document.body;
    if (!direction || event.altKey || event.metaKey || target.closest(OWNS_ARROW_KEYS) || !this.offsetParent)
      return;
    event.preventDefault();
    this.#step(direction * (event.shiftKey ? 10 : 1), event.repeat);
  }

  /** @param {number} by */
  #step(by, replace = false) {
    this.#play(false);
    this.#moveTo(Math.min(this.#times.length - 1, Math.max(0, this.index + by)), replace);
  }

  /** @param {number} index @param {boolean} replace */
  #moveTo(index, replace) {
    this.#known = { text: this.#times[index], index };
    this.#page.set({ [this.#options.key]: this.#times[index] }, { replace });
  }

  /** @param {boolean} playing */
  async #play(playing) {
    if (playing === this.#playing) return;
    this.#playing = playing;
    find(this, "button").ariaLabel = playing ? "Pause" : "Play";
    find(this, "path", SVGPathElement).setAttribute("d", playing ? PAUSE : PLAY);
    const turn = ++this.#plays;
    const { ready = () => this.#panelsReady(), until } = this.#options;
    let due = performance.now();
    for (let first = true; playing && turn === this.#plays && !until.aborted; first = false) {
      this.#moveTo((this.index + 1) % this.#times.length, !first);
      await ready();
      due = Math.max(performance.now(), due + 1000 / +find(this, "select", HTMLSelectElement).value);
      await sleep(due - performance.now());
    }
  }

  async #panelsReady() {
    while (this.#page.root.querySelector("[aria-busy=true]") && this.#playing && this.isConnected)
      await sleep(10);
  }
}

customElements.define("time-control", TimeControl);

/**
 * `.index` is the chosen time's place in `times`; watch the URL's key to hear of changes.
 * @param {import("../lib/page.js").Page} page @param {string[]} times @param {TimeOptions} [options]
 */
export const timeControl = (page, times, options = {}) => new TimeControl(page, times, options).build();
