/**
 * What a view is given: its state, which lives in the URL, and a way to load data by that state.
 *
 * A view sets up what it loads, and returns a function from the state to a lit-html template:
 *
 *     export default function show(page) {
 *       const jobs = page.load(["q"], (signal) => api.get("/jobs", { query: { q: page.get("q") }, signal }));
 *       let brief = false;
 *       const toggle = () => ((brief = !brief), redraw());
 *       return () => html`
 *         ${inputControl(page, { key: "q", label: "Search" })}
 *         <button @click=${toggle}>${brief ? "More" : "Less"}</button>
 *         ${panel(jobs, ({ items }) => items.map((job) => html`<p>${job.name} ${brief ? nothing : job.note}</p>`))}
 *       `;
 *     }
 *
 * That function runs again after each `page.set`, step in the history, answer to a `page.load` and
 * `redraw()`, and lit-html changes only what differs. Playback runs it for every frame, so:
 *
 * - It only reads. Requests, and elements that live on (a map's canvas), are made before it, once.
 *   Costly work belongs in the loader, or in `guard([value], () => ...)`.
 * - While a loader runs, `panel` draws the previous answer. What must match that answer, such as its
 *   title, comes with it and not from the URL.
 * - lit-html prints `false`, so write `shown ? html`...` : nothing`, never `shown && html`...``.
 */

import { Problem } from "./api.js";
import { redraw } from "./lit.js";
import { currentRoute, href } from "./router.js";

/**
 * @typedef {import("./api.js").Schemas} Schemas
 * @typedef {Page & { job: Schemas["Job"], dataset: Schemas["Dataset"] }} JobPage
 * @typedef {import("./result.js").ResultPage} ResultPage
 * @typedef {{ name: string, label: string, when?: (page: ResultPage) => boolean, show?: (page: ResultPage) => unknown }} Tab
 *   Without `show`, a tab is the view of its name.
 * @typedef {{ default?: (page: any) => unknown, tabs?: Tab[] }} View
 */

/**
 * @template T
 * @typedef {object} Loaded
 * @property {T} [value] The latest answer.
 * @property {unknown} [error] Why the latest request failed.
 * @property {boolean} busy
 * @property {unknown} [progress] What the running loader has asked to show.
 * @property {() => Promise<void>} reload
 */

// Browsers refuse more than a few history changes a second, and playback makes dozens.
const REPLACE_EVERY_MS = 400;

export class Page {
  #path;
  #params;
  #leaving = new AbortController();
  /** @type {Set<() => void>} */
  #watchers = new Set();
  #pendingWrite = 0;

  /** @param {HTMLElement} root @param {Schemas["Person"]} me */
  constructor(root, me) {
    ({ path: this.#path, params: this.#params } = currentRoute());
    this.root = root;
    this.me = me;
    /** The path after the view's name. */
    this.parts = this.#path.split("/").slice(2).filter(Boolean);
    /** Aborted when the user leaves the page. */
    this.signal = this.#leaving.signal;
  }

  /** Whether the user may submit work. */
  get canWrite() {
    return this.me.role !== "viewer";
  }

  /** @param {string} key */
  get(key) {
    return this.#params.get(key);
  }

  /** @param {string} key */
  number(key) {
    const value = Number(this.get(key) || NaN);
    return Number.isFinite(value) ? value : null;
  }

  /** These keys and their values, as for a query. @param {string[]} keys */
  pick(keys) {
    return Object.fromEntries(keys.map((key) => [key, this.get(key)]));
  }

  /** Every key and its value. */
  all() {
    return Object.fromEntries(this.#params);
  }

  /**
   * Change keys; null removes one. `replace` adds no step for the back button.
   * @param {Record<string, string | number | boolean | null | undefined>} changes
   * @param {{ replace?: boolean }} [options]
   */
  set(changes, { replace = false } = {}) {
    if (this.signal.aborted) return;
    const before = this.#params.toString();
    if (!replace && this.#pendingWrite) this.#write("replaceState");
    for (const [key, value] of Object.entries(changes)) {
      if (value == null || value === "" || value === false) this.#params.delete(key);
      else this.#params.set(key, String(value));
    }
    if (this.#params.toString() === before) return;
    if (!replace) this.#write("pushState");
    else if (!this.#pendingWrite) {
      this.#write("replaceState");
      this.#pendingWrite = setTimeout(() => this.#write("replaceState"), REPLACE_EVERY_MS);
    }
    this.#notify();
  }

  /**
   * Run `loader` now and whenever one of `keys` changes. The last answer stays until the next is ready,
   * and a late answer to an earlier request is dropped. `panel` draws the outcome.
   * @template T
   * @param {string[]} keys
   * @param {(signal: AbortSignal, showProgress: (template: unknown) => void) => T | Promise<T>} loader
   * @param {{ refreshAfter?: (value: T) => number | false }} [options]
   *   Milliseconds until an answer is out of date, and is quietly loaded again, after a failure too.
   * @returns {Loaded<T>}
   */
  load(keys, loader, { refreshAfter } = {}) {
    let running = new AbortController();
    this.signal.addEventListener("abort", () => running.abort());
    const run = async (quietly = false) => {
      if (this.signal.aborted) return;
      running.abort();
      const { signal } = (running = new AbortController());
      /** @param {Partial<Loaded<T>>} changes */
      const change = (changes) => {
        if (signal.aborted) return;
        Object.assign(loaded, changes);
        redraw();
      };
      change({ busy: !quietly, progress: undefined });
      try {
        // Nobody reads a hidden tab, so its refreshes wait.
        if (!quietly || !document.hidden)
          change({ value: await loader(signal, (progress) => change({ progress })), error: undefined });
      } catch (error) {
        if (!(error instanceof Problem) && !signal.aborted) console.error(error);
        change({ error });
      }
      change({ busy: false, progress: undefined });
      const delay = loaded.value !== undefined && refreshAfter?.(loaded.value);
      if (delay) setTimeout(() => signal.aborted || run(true), delay);
    };
    /** @type {Loaded<T>} */
    const loaded = { busy: true, reload: () => run() };
    this.watch(keys, loaded.reload);
    return loaded;
  }

  /**
   * For effects outside the template. Call `react` now and whenever one of `keys` changes.
   * @param {string[]} keys
   * @param {() => unknown} react
   */
  watch(keys, react) {
    let seen = "";
    const check = async () => {
      const state = JSON.stringify(keys.map((key) => this.get(key)));
      if (state === seen || this.signal.aborted) return;
      seen = state;
      try {
        await react();
      } catch (error) {
        if (!this.signal.aborted) reportError(error);
      }
    };
    this.#watchers.add(check);
    check();
  }

  /** @param {string} text */
  title(text) {
    if (!this.signal.aborted) document.title = `${text} · Driftmap`;
  }

  /** For the router: take up the browser's address. False if it is another page's. */
  follow() {
    clearTimeout(this.#pendingWrite);
    this.#pendingWrite = 0;
    const { path, params } = currentRoute();
    if (path !== this.#path) return false;
    this.#params = params;
    this.#notify();
    return true;
  }

  /** For the router. */
  leave() {
    this.#leaving.abort();
  }

  /** @param {"pushState" | "replaceState"} method */
  #write(method) {
    clearTimeout(this.#pendingWrite);
    this.#pendingWrite = 0;
    if (currentRoute().path === this.#path) history[method](null, "", href(this.#path, this.all()));
  }

  #notify() {
    for (const check of [...this.#watchers]) check();
    redraw();
  }
}
