/** A field on a latitude-longitude grid, with coast, graticule, colour bar and the value under the cursor. */

import { number, place, units } from "../lib/format.js";
import { html, nothing, render } from "../lib/lit.js";
import { draw } from "../lib/plotly.js";
import { currentTheme } from "../lib/theme.js";
import { downloadButtons, FigureElement } from "./figure.js";
import { mapAxes, MARGIN } from "./map/axes.js";
import { boxText, cellAt, cellEdges, extent, fit, within } from "./map/geometry.js";
import { gestures } from "./map/gestures.js";
import { saveMaps, saveMapTable } from "./map/print.js";
import { covered, flatPlane, project } from "./map/projection.js";
import { cellsUnder, paint } from "./map/raster.js";

/**
 * @typedef {import("./map/geometry.js").Box} Box
 * @typedef {import("./map/gestures.js").Spot} Spot
 * @typedef {{ lat: (number | null)[], lon: (number | null)[] }} Points
 *
 * @typedef {object} Frame
 * @property {number[]} lat
 * @property {number[]} lon
 * @property {Float32Array} values Row by row, from the south.
 * @property {string} title
 * @property {string} [subtitle] Such as the date.
 * @property {string | null} [units]
 * @property {import("../lib/colours.js").Scale} scale
 * @property {number[]} limits The values at the two ends of the scale.
 * @property {ArrayLike<number>} [land] Flat. An empty cell is land where this is 1, and else missing.
 * @property {Points} [coast] With null between lines.
 * @property {Points | null} [stipple] Dots.
 *
 * @typedef {object} MapOptions
 * @property {import("./map/axes.js").Marks} [marks] A point or a box to outline.
 * @property {Box | null} [zoom] Null for the whole grid. If omitted, the map keeps its own.
 * @property {string} [tool] What a drag does: "zoom", "pan" or "box".
 * @property {(lat: number, lon: number) => void} [onPoint] A cell was clicked.
 * @property {(box: Box) => void} [onBox] A box was drawn with the "box" tool.
 * @property {(box: Box | null) => void} [onZoom]
 * @property {() => unknown} [onFullScreen]
 * @property {string | null} [projection] One of `PROJECTIONS`.
 * @property {string | null} [colours] One of `COLOUR_MAPS`.
 * @property {boolean} [contours]
 * @property {Record<string, (map: FieldMap) => unknown>} [downloads] Besides PNG, SVG and CSV.
 * @property {number} [height] The most that the map may take.
 * @property {boolean} [compact] Without buttons and key, for a sheet.
 */

const FULL_SCREEN_PX = 170; // for the controls above and below the map

/** @param {Frame} frame @param {MapOptions} [options] */
export const fieldMap = (frame, options = {}) => html`<field-map .content=${{ frame, options }}></field-map>`;

/** Buttons that save all the maps on the page as one picture. @param {string} heading */
export function sheetDownloads(heading) {
  const maps = () => /** @type {FieldMap[]} */ ([...document.querySelectorAll("field-map")]);
  const save = (/** @type {"png" | "svg"} */ format) => () => saveMaps(maps(), format, heading);
  return html`<div class="figure-tools">${downloadButtons({ PNG: save("png"), SVG: save("svg") })}</div>`;
}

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
  /** @type {MapOptions} */
  options = {};
  /** As last drawn. */
  plane = flatPlane(extent(this.frame));
  /** @type {Box | null} */
  #zoom = null;
  /** What Plotly's part was drawn from. @type {unknown[]} */
  #axes = [];
  /** The cell under each pixel, and what that was worked out from. */
  #lookUp = { cells: new Int32Array(), key: "" };
  #height = 0;
  #rect = { left: 0, top: 0, width: 0, height: 0 };
  #canvas = document.createElement("canvas");
  #pointer = gestures({
    moved: () => this.#surround(),
    click: (spot) => {
      const cell = this.#cell(spot);
      if (cell) this.options.onPoint?.(cell.lat, cell.lon);
    },
    drag: (from, to) => this.#dragged(from, to),
  });

  /** The part of the grid in sight. */
  get view() {
    return this.#zoom ? within(this.#zoom, extent(this.frame)) : extent(this.frame);
  }

  /** New values alone only paint the canvas. @param {{ frame: Frame, options: MapOptions }} content */
  set content({ frame, options }) {
    const { values } = this.frame;
    [this.frame, this.options] = [frame, options];
    if (options.zoom !== undefined) this.#zoom = options.zoom;
    const look = JSON.stringify([frame.limits, frame.units, frame.scale, this.view, options.marks]);
    const style = [options.height, options.projection, options.colours, options.contours && frame.values];
    const axes = [look, ...style, frame.coast, frame.stipple];
    if (axes.some((part, index) => part !== this.#axes[index])) this.redraw();
    else if (frame.values !== values) this.#paint();
    this.#axes = axes;
    this.role = "figure";
    this.ariaLabel = [frame.title, frame.subtitle].filter(Boolean).join(", ");
    this.#surround();
  }

  async render() {
    const { projection, height = 520 } = this.options;
    const [plane, whole] = await Promise.all(
      [this.view, extent(this.frame)].map((box) => project(box, projection)),
    );
    const { frame, options } = this;
    const width = /** @type {Element} */ (this.plot.parentElement).clientWidth;
    const across = Math.max(60, width - MARGIN.left - MARGIN.right);
    const most =
      (document.fullscreenElement?.contains(this) ? innerHeight - FULL_SCREEN_PX : height) -
      MARGIN.top -
      MARGIN.bottom;
    const down = Math.round(Math.min(most, Math.max(140, across / whole.aspect)));
    const size = { width, height: (this.#height = down + MARGIN.top + MARGIN.bottom) };
    const rect = fit(plane.aspect, { left: MARGIN.left, top: MARGIN.top, width: across, height: down });
    const key = JSON.stringify([plane.view, plane.x, rect, frame.lat, frame.lon]);
    if (key !== this.#lookUp.key)
      this.#lookUp = { key, cells: cellsUnder(frame, plane, rect.width, rect.height) };
    [this.plane, this.#rect] = [plane, rect];
    Object.assign(this.#canvas, { width: rect.width, height: rect.height });
    this.#paint();
    this.#surround();
    await draw(this.plot, await mapAxes({ frame, plane, options }, rect, size), currentTheme(), {
      staticPlot: true,
    });
  }

  #paint() {
    if (this.#height) paint(this.#canvas, this.#lookUp.cells, this, currentTheme());
  }

  /** Everything but the cells and what Plotly draws. */
  #surround() {
    const { compact, tool = "zoom" } = this.options;
    const { left, top, width, height } = this.#rect;
    const area = `left:${left}px;top:${top}px;width:${width}px;height:${height}px`;
    const downloads = {
      PNG: () => saveMaps([this], "png"),
      SVG: () => saveMaps([this], "svg"),
      CSV: () => saveMapTable(this),
      ...Object.fromEntries(
        Object.entries(this.options.downloads ?? {}).map(([name, save]) => [name, () => save(this)]),
      ),
    };
    render(
      html`<div class="figure-head">
          <div class="figure-title">
            ${this.frame.title} <span class="muted">${this.frame.subtitle}</span>
          </div>
          <div class="figure-tools">${compact ? nothing : downloadButtons(downloads)}</div>
        </div>
        <div class="map-stage" style="height:${this.#height}px">
          <div class="map-cells" style=${area}>${this.#canvas}</div>
          ${this.plot}${this.#pointer.surface(tool, area)}${this.#readout()}
        </div>
        ${compact ? nothing : this.#foot()}`,
      this,
    );
  }

  #foot() {
    /** @param {string} label @param {string} text @param {number} factor */
    const zoomButton = (label, text, factor) =>
      html`<button
        type="button"
        class="quiet small"
        aria-label=${label}
        @click=${() => this.#zoomTo(this.view, factor)}
      >
        ${text}
      </button>`;
    return html`<div class="map-foot">
      <div class="map-key"><span>Land</span><span class="missing">No value</span></div>
      <div class="figure-tools">
        ${zoomButton("Zoom in", "+", 0.5)}${zoomButton("Zoom out", "−", 2)}${zoomButton("Whole map", "Whole map", Infinity)}
        ${this.options.onFullScreen && document.fullscreenEnabled ? html`<button type="button" class="quiet small" @click=${this.options.onFullScreen}>Full screen</button>` : nothing}
      </div>
    </div>`;
  }

  #readout() {
    const spot = this.#pointer.spot();
    const cell = spot && this.#cell(spot);
    if (!spot || !cell) return nothing;
    const { lat, lon, index } = cell;
    const value = this.frame.values[index];
    const empty = this.frame.land?.[index] ? "Land" : "No value";
    const text = Number.isNaN(value) ? empty : `${number(value, 4)} ${units(this.frame.units)}`;
    const { left, top, width, height } = this.#rect;
    const away = [spot.x, spot.y].map((share) => (share < 0.6 ? "14px" : "calc(-100% - 14px)")).join(" ");
    const style = `left:${left + spot.x * width}px;top:${top + spot.y * height}px;translate:${away}`;
    return html`<div class="map-readout" style=${style}>
      <strong>${text}</strong><br />${place(lat, lon)}
    </div>`;
  }

  /** Null off the map. @param {Spot} spot */
  #cell({ x, y }) {
    const { lat, lon } = this.frame;
    const [across, down] = [x, y].map((share) => Math.min(Math.max(share, 0.0001), 0.9999));
    const at = this.plane.at({ x: across, y: down });
    if (!at) return null;
    const [row, column] = [cellAt(cellEdges(lat), at.lat), cellAt(cellEdges(lon), at.lon)];
    return { lat: +lat[row].toFixed(4), lon: +lon[column].toFixed(4), index: row * lon.length + column };
  }

  /** @param {Spot} from @param {Spot} to */
  #dragged(from, to) {
    const { tool } = this.options;
    if (tool === "pan") {
      const [a, b] = [from, to].map(this.plane.at);
      if (!a || !b) return;
      const { south, north, west, east } = this.view;
      const [up, right] = [a.lat - b.lat, a.lon - b.lon];
      return this.#zoomTo({ south: south + up, north: north + up, west: west + right, east: east + right });
    }
    const box = covered(this.plane, [from, to]);
    if (!box) return;
    if (tool === "box") this.options.onBox?.(box);
    else this.#zoomTo(box);
  }

  /** @param {Box} box */
  #zoomTo(box, factor = 1) {
    const whole = extent(this.frame);
    const view = within(box, whole, factor);
    this.#zoom = boxText(view) === boxText(whole) ? null : view;
    this.redraw();
    this.options.onZoom?.(this.#zoom);
  }
}

customElements.define("field-map", FieldMap);
