/** Play, step, slide or type a time. The choice lives in the URL. */

import { sleep } from "../lib/api.js";
import { shortTimes } from "../lib/format.js";
import { html, live, nothing, redraw, ref } from "../lib/lit.js";
import { getTable } from "../lib/result.js";
import { optionList } from "./controls.js";
import { attempt, toast } from "./states.js";

const PLAY = "M3 1v12l10-6z";
const PAUSE = "M2 1h4v12H2zm6 0h4v12H8z";
const SPEEDS = [2, 5, 10, 20, 60].map((speed) => [`${speed}`, `${speed}/s`]);
const OWNS_ARROW_KEYS = "input, select, textarea, dialog, .table-scroll";

/**
 * @typedef {object} TimeOptions
 * @property {string} [key] In the URL.
 * @property {string} [label]
 * @property {(text: string) => Promise<string | undefined>} [locate] The label that typed text means.
 *   By default the server reads it as a date.
 * @property {() => Promise<unknown>} [ready] Playback waits for this, so that no frame is skipped.
 *   By default, until nothing on the page is busy.
 */

/**
 * Make it once, and draw `view()`. `index()` is the chosen time's place in `times`.
 * @param {import("../lib/result.js").ResultPage} page @param {string[]} times @param {TimeOptions} [options]
 */
export function timeControl(page, times, options = {}) {
  const { key = "time", label = "Time", ready = pageIsDrawn } = options;
  const { locate = async (time) => (await getTable(page, "locate", { time })).time } = options;
  const places = new Map(times.map((time, index) => [time, index]));
  const shorten = shortTimes(page.result);
  const index = () => places.get(page.get(key) ?? "") ?? 0;
  /** @type {Element | undefined} */
  let element;
  const keepElement = (/** @type {Element | undefined} */ shown) => (element = shown);
  /** @type {symbol | undefined} */
  let playing;
  /** What the user has typed, until it is located. @type {string | undefined} */
  let draft;
  let [speed, sliding, locating] = ["10", false, 0];

  /** @param {number} to @param {boolean} replace */
  const moveTo = (to, replace) => page.set({ [key]: times[to] }, { replace });

  function pause() {
    playing = undefined;
    redraw();
  }

  /** @param {number} by */
  function step(by, replace = false) {
    pause();
    moveTo(Math.min(times.length - 1, Math.max(0, index() + by)), replace);
  }

  async function pageIsDrawn() {
    do await sleep(10);
    while (playing && page.root.querySelector("[aria-busy=true]"));
  }

  async function play() {
    const turn = (playing = Symbol());
    let due = performance.now();
    for (let first = true; playing === turn && element?.isConnected; first = false) {
      moveTo((index() + 1) % times.length, !first);
      await ready();
      due = Math.max(performance.now(), due + 1000 / +speed);
      await sleep(due - performance.now());
    }
    if (playing === turn) pause();
  }

  /** @param {string} text @param {boolean} replace */
  async function goTo(text, replace) {
    const [before, typed] = [page.get(key), draft];
    locating++;
    redraw();
    await attempt(async () => {
      const found = places.get(text) ?? places.get((await locate(text)) ?? "");
      if (found === undefined)
        toast(`There is no step at “${text}”. Type one from ${shorten(`${times[0]} to ${times.at(-1)}`)}.`);
      else if (page.get(key) === before) moveTo(found, replace);
    });
    locating--;
    if (draft === typed) draft = undefined;
    redraw();
  }

  /** @param {{ target: HTMLInputElement }} event */
  function slide({ target }) {
    pause();
    moveTo(target.valueAsNumber, sliding);
    sliding = true;
  }

  /** @param {KeyboardEvent} event */
  function pressed(event) {
    const direction = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    const taken = event.target instanceof Element && event.target.closest(OWNS_ARROW_KEYS);
    if (!direction || event.altKey || event.metaKey || taken || !element?.isConnected) return;
    event.preventDefault();
    step(direction * (event.shiftKey ? 10 : 1), event.repeat);
  }

  addEventListener("keydown", pressed, { signal: page.signal });
  addEventListener("popstate", pause, { signal: page.signal });
  page.watch([key], () => {
    const text = page.get(key);
    draft = undefined;
    if (text && !places.has(text)) return goTo(text, true);
  });

  const view = () =>
    html`<time-control ${ref(keepElement)} aria-busy=${locating ? "true" : nothing}>
      <button
        type="button"
        class="primary icon"
        aria-label=${playing ? "Pause" : "Play"}
        @click=${playing ? pause : play}
      >
        <svg viewBox="0 0 14 14" aria-hidden="true"><path d=${playing ? PAUSE : PLAY}></path></svg>
      </button>
      <button type="button" class="icon" aria-label="Step back" @click=${() => step(-1)}>‹</button>
      <button type="button" class="icon" aria-label="Step forward" @click=${() => step(1)}>›</button>
      <input
        type="range"
        aria-label="${label} slider"
        aria-valuetext=${shorten(times[index()])}
        min="0"
        max=${times.length - 1}
        .value=${live(`${index()}`)}
        @input=${slide}
        @change=${() => (sliding = false)}
      />
      <input
        type="text"
        aria-label=${label}
        size=${Math.max(shorten(times[0]).length, shorten(times[times.length - 1]).length) + 1}
        spellcheck="false"
        .value=${live(draft ?? shorten(times[index()]))}
        @focus=${pause}
        @input=${(/** @type {any} */ { target }) => (draft = target.value)}
        @change=${(/** @type {any} */ { target }) => goTo(target.value.trim() || times[index()], false)}
      />
      <select
        aria-label="Frames a second"
        @change=${(/** @type {any} */ { target }) => (speed = target.value)}
      >
        ${optionList(SPEEDS, speed)}
      </select>
    </time-control>`;

  return { view, index, playing: () => Boolean(playing) };
}
