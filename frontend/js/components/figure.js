/** What charts and maps share: a caption with download buttons, and redrawing on resize and theme change. */

import { html } from "../lib/lit.js";
import { loadPlotly } from "../lib/plotly.js";
import { attempt } from "./states.js";

/** @param {Record<string, () => unknown>} downloads By the name of the format. */
export function downloadButtons(downloads) {
  return Object.entries(downloads).map(
    ([format, download]) =>
      html`<button
        type="button"
        class="quiet small"
        aria-label="Download ${format}"
        @click=${() => attempt(download)}
      >
        ${format}
      </button>`,
  );
}

export class FigureElement extends HTMLElement {
  /** The element that Plotly draws in. */
  plot = document.createElement("div");
  #width = 0;
  #drawing = Promise.resolve();
  #queued = false;
  #observer = new ResizeObserver(() => this.clientWidth !== this.#width && this.redraw());

  connectedCallback() {
    this.#observer.observe(this);
    addEventListener("themechange", this.redraw);
    this.redraw();
  }

  async disconnectedCallback() {
    this.#observer.disconnect();
    removeEventListener("themechange", this.redraw);
    await this.#drawing;
    if (!this.isConnected && this.plot.firstChild) (await loadPlotly()).purge(this.plot);
  }

  /** Draw once for any number of calls made while a drawing is under way. */
  redraw = () => {
    if (this.#queued) return this.#drawing;
    this.#queued = true;
    this.ariaBusy = "true";
    return (this.#drawing = this.#drawing
      .then(async () => {
        await loadPlotly().finally(() => (this.#queued = false));
        this.#width = this.clientWidth;
        if (this.#width) await this.render();
      })
      .catch(reportError)
      .finally(() => (this.ariaBusy = this.#queued ? "true" : null)));
  };

  /** For subclasses to fill in. Called only while the element has a width. */
  async render() {}
}
