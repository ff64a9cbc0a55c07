/**
 * Draws a figure that Python describes (`backend/driftmap/figures`) in the page's theme, with its downloads.
 *
 *     const zonal = loadFigure(page, "/figures/zonal", ["coefficient", "time"]);
 *     return () => panel(zonal, (figure) => chart(figure, { on: { click: ({ x }) => ... } }));
 */

import { apiUrl, send } from "../lib/api.js";
import { csv, save } from "../lib/download.js";
import { html, nothing, render } from "../lib/lit.js";
import { draw, saveImage } from "../lib/plotly.js";
import { currentTheme } from "../lib/theme.js";
import { tabulate } from "../lib/traces.js";
import { asViewed, viewKeys, viewListeners } from "./chart-view.js";
import { downloadButtons, FigureElement } from "./figure.js";
import { empty, syntheticNote } from "./states.js";

/**
 * @typedef {import("../lib/plotly.js").Figure} Figure
 * @typedef {import("../lib/router.js").Params} Params
 * @typedef {object} Options
 * @property {boolean} [note] False if the page prints `layout.meta.note` elsewhere.
 * @property {string | null} [cursor] A time's label. An upright line moves there without a redraw.
 * @property {Record<string, () => unknown>} [downloads] Adds to, or replaces, PNG, SVG and CSV.
 * @property {Record<string, (event: any) => unknown>} [on] Listeners to Plotly's events, without "plotly_". They replace
 *   those that keep the view in the address.
 *   `click` is given the point, whose `x` is its true date in any calendar.
 */

/** One of a job's figures. @param {string} job @param {string} path Under the job, as `/result` lists it. @param {Params} [query] @param {AbortSignal} [signal] @returns {Promise<Figure>} */
export const getFigure = async (job, path, query, signal) =>
  (await send(apiUrl(`/jobs/{job}${path}`, { path: { job }, query }), { signal })).json();

/**
 * A figure of the page's job, loaded again whenever one of the URL's `keys` changes.
 * @param {import("../lib/page.js").JobPage} page @param {string} path @param {string[]} [keys]
 * @param {() => Params} [query] By default, the keys and their values.
 */
export const loadFigure = (page, path, keys = [], query = () => page.pick(keys)) =>
  page.load(keys, (signal) => getFigure(page.job.id, path, query(), signal));

/** @param {Figure} figure @param {Options} [options] */
export const chart = (figure, options = {}) =>
  figure.data.length
    ? html`<plot-chart .content=${{ figure, options }}></plot-chart>`
    : empty(figure.layout.title.text, figure.layout.meta.note);

class Chart extends FigureElement {
  /** @type {Figure} */
  #figure = { data: [], layout: {} };
  /** @type {Options} */
  #options = {};
  /** The zoom and the hidden lines that were drawn. */
  #view = "";

  /** Plotly draws again only for another figure or view. @param {{ figure: Figure, options: Options }} content */
  set content({ figure, options }) {
    const changed = figure !== this.#figure;
    [this.#figure, this.#options] = [figure, options];
    if (changed) {
      this.role = "figure";
      this.ariaLabel = figure.layout.title.text;
      this.plot.style.height = `${figure.layout.height}px`;
    }
    if (changed || this.#viewState() !== this.#view) this.redraw();
    this.#surround();
  }

  /** @returns {import("../lib/page.js").Page | undefined} */
  get #page() {
    return Reflect.get(this.closest(".page") ?? {}, "page");
  }

  #viewState() {
    return JSON.stringify(this.#page?.pick(viewKeys(this.#figure))) ?? "";
  }

  /** Everything but what Plotly draws. */
  #surround() {
    const { meta, title } = this.#figure.layout;
    const downloads = {
      PNG: () => this.#saveImage("png"),
      SVG: () => this.#saveImage("svg"),
      CSV: () => save(`${this.#name()}.csv`, csv(tabulate(this.#figure))),
      ...this.#options.downloads,
    };
    const cursor = this.#cursorStyle();
    render(
      html`<div class="figure-head">
          <div class="figure-title">${title.text}</div>
          <div class="figure-tools">${downloadButtons(downloads)}</div>
        </div>
        <div class="chart-stage">
          ${this.plot}
          <div
            class="chart-cursor ${this.#figure.data[0]?.z ? "over-colours" : ""}"
            ?hidden=${!cursor}
            style=${cursor}
          ></div>
        </div>
        ${meta.note && this.#options.note !== false ? html`<p class="muted">${meta.note}</p>` : nothing}`,
      this,
    );
  }

  #cursorStyle() {
    const { cursor } = this.#options;
    // Plotly has no public way from data to pixels.
    const { xaxis, _size: area } = Reflect.get(this.plot, "_fullLayout") ?? {};
    if (cursor == null || !xaxis) return "";
    const { x, meta } = this.#figure.data[0] ?? {};
    const inFebruary = meta?.dates && cursor.includes("-02-");
    const at = inFebruary ? x[meta.dates.findIndex((/** @type {string} */ date) => date >= cursor)] : cursor;
    const offset = xaxis.d2p(at);
    return offset >= 0 && offset <= area.w
      ? `translate:${area.l + offset}px ${area.t}px;height:${area.h}px`
      : "";
  }

  /** What the screen shows. @returns {Figure} */
  #shown() {
    const { data, layout } = this.#page ? asViewed(this.#figure, this.#page) : this.#figure;
    return { data, layout: { ...layout, title: undefined } };
  }

  async render() {
    const [{ data, layout }, page] = [this.#shown(), this.#page];
    this.#view = this.#viewState();
    /** @type {any} */
    const plot = await draw(
      this.plot,
      { data, layout: { ...layout, width: this.plot.clientWidth } },
      currentTheme(),
    );
    /** @type {NonNullable<Options["on"]>} */
    const listeners = { ...(page && viewListeners(this.#figure, page)), ...this.#options.on };
    for (const [name, listener] of Object.entries(listeners)) {
      plot.removeAllListeners(`plotly_${name}`);
      plot.on(`plotly_${name}`, (/** @type {any} */ event) =>
        listener(name === "click" ? this.#clicked(event.points[0]) : event),
      );
    }
    this.#surround();
  }

  /** @param {{ curveNumber: number, pointNumber: number | number[] }} point */
  #clicked(point) {
    const { x, meta } = this.#figure.data[point.curveNumber];
    return { ...point, x: (meta?.dates ?? x)[[point.pointNumber].flat().at(-1) ?? 0] };
  }

  /** @param {"png" | "svg"} format */
  #saveImage(format) {
    const { data, layout } = this.#shown();
    Object.assign(layout, {
      title: { text: this.#name() },
      margin: { ...layout.margin, t: 84 },
      width: 860,
      height: layout.height + 100,
    });
    return saveImage({ data, layout }, format, this.#name());
  }

  #name() {
    const { meta, title } = this.#figure.layout;
    return title.text + (meta.synthetic ? " (synthetic data)" : syntheticNote(this));
  }
}

customElements.define("plot-chart", Chart);
