/** What a view is given: a place to draw, and its state, which lives in the URL. */

import { currentRoute, href } from "./router.js";

/**
 * @typedef {import("./api.js").Schemas} Schemas
 * @typedef {Page & { job: Schemas["Job"], dataset: Schemas["Dataset"] }} JobPage
 * @typedef {{ name: string, label: string, when?: (page: JobPage) => boolean }} Tab
 * @typedef {{ default?: (page: any) => unknown, tabs?: Tab[] }} View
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
   * Call `react` now and whenever one of `keys` changes. Its signal is aborted by the next call.
   * @param {string[]} keys
   * @param {(signal: AbortSignal) => unknown} react
   * @param {AbortSignal} [until] Stops the watching before the page is left.
   */
  watch(keys, react, until = this.signal) {
    let seen = "";
    let running = new AbortController();
    const check = async () => {
      const state = JSON.stringify(keys.map((key) => this.get(key)));
      if (state === seen || until.aborted) return;
      seen = state;
      running.abort();
      const { signal } = (running = new AbortController());
      try {
        await react(signal);
      } catch (error) {
        if (!signal.aborted) reportError(error);
      }
    };
    this.#watchers.add(check);
    until.addEventListener("abort", () => {
      running.abort();
      this.#watchers.delete(check);
    });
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
  }
}
