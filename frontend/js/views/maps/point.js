/** The chosen point or box: typing it, starting with one, and modelling a point's series. */

import { inputControl, inputField } from "../../components/controls.js";
import { parseBox } from "../../components/map/geometry.js";
import { selection } from "../../components/map/linked.js";
import { place } from "../../lib/format.js";
import { html, nothing } from "../../lib/lit.js";
import { href } from "../../lib/router.js";

/**
 * @typedef {import("../../lib/page.js").JobPage} JobPage
 * @typedef {{ lat: number, lon: number }} Point
 * @typedef {{ lat: number[], lon: number[], values: Float32Array }} Values
 */

const BOX_HINT = "Type south, north, west and east in degrees, such as 30, 45, -75, -50.";

/** @param {JobPage} page @param {Point | null} [shown] The point that holds until one is chosen. */
export function pointControls(page, shown) {
  /** @param {"lat" | "lon"} key @param {string} label @param {number} max */
  const control = (key, label, max) =>
    inputField({
      label,
      type: "number",
      min: -max,
      max,
      value: page.get(key) ?? shown?.[key] ?? "",
      onChange: (text, input) => input.reportValidity() && page.set({ ...shown, [key]: text, box: null }),
    });
  return [control("lat", "Latitude", 90), control("lon", "Longitude", 360)];
}

/** The point of a field result whose curves differ by cell. @param {import("../../lib/result.js").ResultPage} page */
export function cellOfCurves(page) {
  const typical = /** @type {Point | null} */ (page.result.typical_cell);
  return typical && (selection(page).point ?? typical);
}

/** @param {JobPage} page @param {string} label */
export const boxControl = (page, label) =>
  inputControl(page, {
    key: "box",
    label,
    placeholder: "S, N, W, E",
    size: 14,
    check: (text) => (parseBox(text) ? "" : BOX_HINT),
  });

/** The cell with a value that is nearest the middle. @param {Values} frame */
export function middleCell({ lat, lon, values }) {
  /** @type {Point | undefined} */
  let best;
  let nearest = Infinity;
  values.forEach((value, cell) => {
    const [row, column] = [Math.floor(cell / lon.length), cell % lon.length];
    const distance = Math.hypot(row - (lat.length - 1) / 2, column - (lon.length - 1) / 2);
    if (distance < nearest && !Number.isNaN(value))
      [best, nearest] = [{ lat: +lat[row].toFixed(4), lon: +lon[column].toFixed(4) }, distance];
  });
  return best;
}

/** So that a series shows from the start. @param {import("../../lib/result.js").ResultPage} page @param {Values} frame */
export function startInTheMiddle(page, frame) {
  const { point, box } = selection(page);
  if (!point && !box && page.result.time.length) page.set({ ...middleCell(frame) }, { replace: true });
}

/** The page of the series models. @param {JobPage} page @param {Point | null} point Null without a grid. */
export const modelsAddress = ({ job }, point) =>
  href("/series", { dataset: job.dataset, flux: job.flux, ...point });

/** Nothing for viewers, who cannot run jobs. @param {JobPage} page @param {Point | null} point */
export const modelLink = (page, point) =>
  page.canWrite
    ? html`<a href=${modelsAddress(page, point)}>Model this ${page.dataset.is_grid ? "point" : "series"}</a>`
    : nothing;

/** For a map with no series beside it: the clicked point, and its link. @param {JobPage} page */
export function pointNote(page) {
  const { point } = selection(page);
  const note = point
    ? html`${place(point.lat, point.lon)}: ${modelLink(page, point)}`
    : "Click a cell to model its series.";
  return page.canWrite ? html`<p class="muted">${note}</p>` : nothing;
}
