/** A themed Plotly chart with its downloads. */

import { csv, save } from "../lib/download.js";
import { element, html } from "../lib/html.js";
import { draw, saveImage } from "../lib/plotly.js";
import { currentTheme } from "../lib/theme.js";
import { onRealCalendar, tabulate, thinned } from "../lib/traces.js";
import { downloadButtons, FigureElement } from "./figure.js";
import { syntheticNote } from "./states.js";

/**
 * @typedef {import("../lib/plotly.js").Attributes} Attributes
 * @typedef {object} ChartSpec
 * @property {string} label The caption, and the name of downloads.
 * @property {Attributes[]} traces Colours may be tokens, as in "var(--series-1)". All text is escaped.
 * @property {string} [x] The axis title, with its unit.
 * @property {string} [y]
 * @property {Attributes} [layout]
 * @property {number} [height]
 * @property {Record<string, () => unknown>} [downloads] Adds to, or replaces, PNG, SVG and CSV.
 */

export class Chart extends FigureElement {
  /** @type {ChartSpec} */
  #spec = { label: "", traces: [] };
  #caption = element`<div class="figure-title"></div>`;
  #tools = element`<div class="figure-tools"></div>`;
  /** @type {[string, (event: any) => void][]} */
  #listeners = [];
  #cursor = element`<div class="chart-cursor" hidden></div>`;
  /** @type {string | number | null} */
  #cursorAt = null;

  /** Change any part of the chart. @param {Partial<ChartSpec>} changes */
  update(changes) {
    const { label, height = 320, downloads } = (this.#spec = { ...this.#spec, ...changes });
    if (!this.firstChild)
      this.append(
        html`<div class="figure-head">${this.#caption}${this.#tools}</div>
          <div class="chart-stage">${this.plot}${this.#cursor}</div>`,
      );
    this.role = "figure";
    this.ariaLabel = this.#caption.textContent = label;
    this.plot.style.height = `${height}px`;
    const standard = {
      PNG: () => this.#saveImage("png"),
      SVG: () => this.#saveImage("svg"),
      CSV: () => this.#saveTable(),
    };
    if (!this.#tools.firstChild || changes.downloads) {
      this.#tools.replaceChildren(...downloadButtons({ ...standard, ...downloads }));
    }
    return this.redraw();
  }

  /** Listen to one of Plotly's events, such as "plotly_click". @param {string} name @param {(event: any) => void} listener */
  on(name, listener) {
    this.#listeners.push([name, listener]);
    this.redraw();
    return this;
  }

  /** Draw an upright line at `x`. It moves without a redraw, so it can follow playback. @param {string | number | null} x */
  cursor(x) {
    this.#cursorAt = x;
    // Plotly has no public way from data to pixels.
    const { xaxis, _size: area } = Reflect.get(this.plot, "_fullLayout") ?? {};
    const offset = x === null || !xaxis ? NaN : xaxis.d2p(x);
    this.#cursor.hidden = !(offset >= 0 && offset <= area.w);
    if (this.#cursor.hidden) return;
    Object.assign(this.#cursor.style, {
      translate: `${area.l + offset}px ${area.t}px`,
      height: `${area.h}px`,
    });
  }

  #figure() {
    const { traces, x, y, layout = {}, height = 320 } = this.#spec;
    /** @param {string | undefined} text @param {Attributes | undefined} axis */
    const titled = (text, axis) => ({ ...(text && { title: { text } }), ...axis });
    return {
      data: traces.map(thinned).map(onRealCalendar),
      layout: { ...layout, height, xaxis: titled(x, layout.xaxis), yaxis: titled(y, layout.yaxis) },
    };
  }

  async render() {
    const { data, layout } = this.#figure();
    /** @type {any} */
    const plot = await draw(
      this.plot,
      { data, layout: { ...layout, width: this.plot.clientWidth } },
      currentTheme(),
    );
    for (const [name] of this.#listeners) plot.removeAllListeners(name);
    for (const [name, listener] of this.#listeners) plot.on(name, listener);
    this.cursor(this.#cursorAt);
  }

  /** @param {"png" | "svg"} format */
  #saveImage(format) {
    const { data, layout } = this.#figure();
    // The picture shows what the screen does, zoom included.
    const shown = Object.entries(Reflect.get(this.plot, "layout") ?? {}).filter(([key]) =>
      /^[xy]axis/.test(key),
    );
    const axes = shown.map(([key, { range, autorange }]) => [
      key,
      { ...Reflect.get(layout, key), range, autorange },
    ]);
    const title = { text: this.#name(), font: { size: 14 }, x: 0.01, y: 1, yanchor: "top", pad: { t: 12 } };
    const margin = { ...this.#spec.layout?.margin, t: 84 };
    const print = {
      ...layout,
      ...Object.fromEntries(axes),
      title,
      margin,
      width: 860,
      height: layout.height + 100,
    };
    return saveImage({ data, layout: print }, format, this.#name());
  }

  #saveTable() {
    save(`${this.#name()}.csv`, csv(tabulate(this.#spec.traces, this.#figure().layout)));
  }

  #name() {
    return this.#spec.label + syntheticNote(this);
  }
}

customElements.define("plot-chart", Chart);

/** @param {ChartSpec} spec */
export function chart(spec) {
  const made = new Chart();
  made.update(spec);
  return made;
}
