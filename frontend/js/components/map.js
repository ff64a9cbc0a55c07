/** A field on a latitude-longitude grid, with coast, graticule, colour bar and the value under the cursor. */

import { robustLimits } from "../lib/colours.js";
import { number, place, units } from "../lib/format.js";
import { element, find, html } from "../lib/html.js";
import { draw } from "../lib/plotly.js";
import { currentTheme } from "../lib/theme.js";
import { downloadButtons, FigureElement } from "./figure.js";
import { mapAxes, MARGIN } from "./map/axes.js";
import { aspect, boxText, cellAt, cellEdges, extent, fit, within } from "./map/geometry.js";
import { followPointer } from "./map/gestures.js";
import { saveMaps, saveMapTable } from "./map/print.js";
import { paint } from "./map/raster.js";

/**
 * @typedef {import("./map/geometry.js").Box} Box
 * @typedef {import("./map/gestures.js").Spot} Spot
 * @typedef {{ lat: (number | null)[], lon: (number | null)[] }} Points
 *
 * @typedef {object} MapSpec
 * @property {number[]} lat
 * @property {number[]} lon
 * @property {Float32Array | (number | null)[][]} values
 * @property {string} title
 * @property {string} [subtitle] Such as the date.
 * @property {string | null} [units]
 * @property {import("../lib/colours.js").Scale} scale
 * @property {[number, number] | null} [limits] Robust ones by default.
 * @property {ArrayLike<number>} [land] Flat. An empty cell is land where this is 1, and else missing.
 * @property {Points} [coast] With null between lines.
 * @property {Points | null} [stipple] Dots.
 *
 * @typedef {MapSpec & { values: Float32Array, limits: [number, number] }} Frame
 *
 * @typedef {object} MapOptions
 * @property {(lat: number, lon: number) => void} [onPoint] A cell was clicked.
 * @property {(box: Box) => void} [onBox] A box was drawn with the "box" tool.
 * @property {(box: Box | null) => void} [onZoom] Null for the whole grid.
 * @property {number} [height] The most that the map may take.
 * @property {boolean} [compact] Without buttons and key, for a sheet.
 */

export class FieldMap extends FigureElement {
  /** @type {Frame} */
  frame = {
    lat: [0],
    lon: [0],
    values: Float32Array.of(NaN),
    title: "",
    scale: "sequential",
    limits: [0, 1],
  };
  /** @type {import("./map/axes.js").Marks} */
  marks = {};
  /** @type {Box | null} */
  #zoom = null;
  /** @type {Spot | null} */
  #pointer = null;
  #options;
  #canvas = document.createElement("canvas");
  #surface = element`<div class="map-surface" data-tool="zoom"></div>`;
  #readout = element`<div class="map-readout" hidden></div>`;
  #stage = element`<div class="map-stage">${this.#canvas}${this.plot}${this.#surface}${this.#readout}</div>`;

  /** @param {MapOptions} [options] */
  constructor(options = {}) {
    super();
    this.#options = options;
    this.plot.className = "map-axes";
    followPointer(this.#surface, {
      hover: (spot) => ((this.#pointer = spot), this.#showReadout()),
      click: (spot) => {
        const { lat, lon } = this.#cell(spot);
        options.onPoint?.(lat, lon);
      },
      drag: (from, to) => this.#dragged(from, to),
    });
  }

  /** The part of the grid in sight. */
  get view() {
    return this.#zoom ? within(this.#zoom, extent(this.frame)) : extent(this.frame);
  }

  /** What a drag does: "zoom", "pan" or "box". @param {string} name */
  set tool(name) {
    this.#surface.dataset.tool = name;
  }

  /** @param {MapSpec} spec */
  show(spec) {
    const values =
      spec.values instanceof Float32Array
        ? spec.values
        : Float32Array.from(spec.values.flat(), (value) => value ?? NaN);
    const before = this.frame;
    this.frame = { ...spec, values, limits: spec.limits ?? robustLimits(values, spec.scale) };
    /** @param {Frame} frame */
    const axesOf = (frame) => [frame.limits, frame.units, frame.scale, boxText(extent(frame))].join();
    const sameAxes =
      axesOf(before) === axesOf(this.frame) && before.coast === spec.coast && before.stipple === spec.stipple;
    if (!this.firstChild) this.#build();
    find(this, ".figure-title").replaceChildren(
      html`${spec.title} <span class="muted">${spec.subtitle}</span>`,
    );
    this.ariaLabel = [spec.title, spec.subtitle].filter(Boolean).join(", ");
    if (sameAxes && before.title) this.#paint();
    else this.redraw();
    return this;
  }

  /** Outline a point or a box. @param {import("./map/axes.js").Marks} marks */
  mark(marks) {
    this.marks = marks;
    this.redraw();
  }

  /** @param {Box | null} box Null for the whole grid. */
  zoom(box) {
    if (boxText(box) === boxText(this.#zoom)) return;
    this.#zoom = box;
    this.redraw();
  }

  async render() {
    if (!this.firstChild) return;
    const width = this.#stage.clientWidth;
    const across = Math.max(60, width - MARGIN.left - MARGIN.right);
    const most = (this.#options.height ?? 520) - MARGIN.top - MARGIN.bottom;
    const down = Math.round(Math.min(most, Math.max(140, across / aspect(extent(this.frame)))));
    const size = { width, height: down + MARGIN.top + MARGIN.bottom };
    const { frame, view, marks } = this;
    const rect = fit(view, { left: MARGIN.left, top: MARGIN.top, width: across, height: down });
    this.#stage.style.height = `${size.height}px`;
    for (const [side, pixels] of Object.entries(rect)) {
      for (const layer of [this.#canvas, this.#surface]) layer.style.setProperty(side, `${pixels}px`);
    }
    Object.assign(this.#canvas, { width: rect.width, height: rect.height });
    this.#paint();
    await draw(this.plot, mapAxes({ frame, view, marks, rect, size }), currentTheme(), { staticPlot: true });
  }

  #build() {
    /** @param {string} label @param {string} text @param {number} factor */
    const zoomButton = (label, text, factor) =>
      html`<button
        type="button"
        class="quiet small"
        aria-label=${label}
        onclick=${() => this.#zoomTo(this.view, factor)}
      >
        ${text}
      </button>`;
    const downloads = {
      PNG: () => saveMaps([this], "png"),
      SVG: () => saveMaps([this], "svg"),
      CSV: () => saveMapTable(this),
    };
    const foot = html`<div class="map-foot">
      <div class="map-key"><span>Land</span><span class="missing">No value</span></div>
      <div class="figure-tools">
        ${zoomButton("Zoom in", "+", 0.5)}${zoomButton("Zoom out", "−", 2)}${zoomButton("Whole map", "Whole map", Infinity)}
      </div>
    </div>`;
    const full = !this.#options.compact;
    this.role = "figure";
    this.append(
      html`<div class="figure-head">
          <div class="figure-title"></div>
          <div class="figure-tools">${full && downloadButtons(downloads)}</div>
        </div>
        ${this.#stage}${full && foot}`,
    );
  }

  #paint() {
    paint(this.#canvas, this.frame, this.view, currentTheme());
    this.#showReadout();
  }

  /** @param {Spot} spot */
  #degrees({ x, y }) {
    const { south, north, west, east } = this.view;
    return { lat: north - y * (north - south), lon: west + x * (east - west) };
  }

  /** @param {Spot} spot */
  #cell({ x, y }) {
    const { lat, lon } = this.frame;
    const at = this.#degrees({ x: Math.min(x, 0.9999), y: Math.min(Math.max(y, 0.0001), 0.9999) });
    const [row, column] = [cellAt(cellEdges(lat), at.lat), cellAt(cellEdges(lon), at.lon)];
    return { lat: +lat[row].toFixed(4), lon: +lon[column].toFixed(4), index: row * lon.length + column };
  }

  #showReadout() {
    this.#readout.hidden = !this.#pointer;
    if (!this.#pointer) return;
    const { lat, lon, index } = this.#cell(this.#pointer);
    const value = this.frame.values[index];
    const empty = this.frame.land?.[index] ? "Land" : "No value";
    const text = Number.isNaN(value) ? empty : `${number(value, 4)} ${units(this.frame.units)}`;
    this.#readout.replaceChildren(html`<strong>${text}</strong><br />${place(lat, lon)}`);
    const { x, y } = this.#pointer;
    const { offsetLeft, offsetTop, offsetWidth, offsetHeight } = this.#surface;
    Object.assign(this.#readout.style, {
      left: `${offsetLeft + x * offsetWidth}px`,
      top: `${offsetTop + y * offsetHeight}px`,
      translate: [x, y].map((share) => (share < 0.6 ? "14px" : "calc(-100% - 14px)")).join(" "),
    });
  }

  /** @param {Spot} from @param {Spot} to */
  #dragged(from, to) {
    const [a, b] = [this.#degrees(from), this.#degrees(to)];
    const { tool } = this.#surface.dataset;
    if (tool === "pan") {
      const { south, north, west, east } = this.view;
      const [up, right] = [a.lat - b.lat, a.lon - b.lon];
      return this.#zoomTo({ south: south + up, north: north + up, west: west + right, east: east + right });
    }
    if (a.lat === b.lat || a.lon === b.lon) return;
    const [south, north] = [Math.min(a.lat, b.lat), Math.max(a.lat, b.lat)];
    const box = { south, north, west: Math.min(a.lon, b.lon), east: Math.max(a.lon, b.lon) };
    if (tool === "box") this.#options.onBox?.(box);
    else this.#zoomTo(box);
  }

  /** @param {Box} box */
  #zoomTo(box, factor = 1) {
    const whole = extent(this.frame);
    const view = within(box, whole, factor);
    this.zoom(boxText(view) === boxText(whole) ? null : view);
    this.#options.onZoom?.(this.#zoom);
  }
}

customElements.define("field-map", FieldMap);

/** @param {MapOptions} [options] */
export const fieldMap = (options) => new FieldMap(options);
