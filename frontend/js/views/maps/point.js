/** The chosen point or box: typing it, starting with one, and modelling a point's series. */

import { inputControl, inputField } from "../../components/controls.js";
import { parseBox } from "../../components/map/geometry.js";
import { selection } from "../../components/map/linked.js";
import { place } from "../../lib/format.js";
import { parametersOf } from "../../lib/jobs.js";
import { html, nothing } from "../../lib/lit.js";
import { href } from "../../lib/router.js";
import { chosenSeason } from "./period.js";

/**
 * @typedef {import("../../lib/page.js").JobPage} JobPage
 * @typedef {import("../../lib/result.js").ResultPage} ResultPage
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

/** The point of a field result whose curves differ by cell. @param {ResultPage} page */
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

/**
 * Something that follows the chosen place, under the boxes that type it.
 * @param {JobPage} page @param {string} label @param {unknown} content @param {unknown} [control] One more, beside those.
 */
export function placeCard(page, label, content, control = nothing) {
  const boxes = page.dataset.is_grid ? [pointControls(page), boxControl(page, "Or a box")] : nothing;
  return html`<section class="card stack series" aria-label=${label}>
    ${boxes === nothing && control === nothing ? nothing : html`<div class="toolbar">${boxes}${control}</div>`}
    ${content}
  </section>`;
}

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

/** So that a series shows from the start. @param {ResultPage} page @param {Values} frame */
export function startInTheMiddle(page, frame) {
  const { point, box } = selection(page);
  if (!point && !box && page.result.time.length) page.set({ ...middleCell(frame) }, { replace: true });
}

/** The times that the map stands for: the view's, where it averages, and otherwise the job's. @param {ResultPage} page */
function timesShown(page) {
  if (page.job.kind === "forecast") return {}; // its start is that of the forecast, not of the data
  const { start, end, season } = parametersOf(page.job);
  const period = page.get("period");
  const own = season === "all" ? null : season;
  return {
    start: (period && page.get("start")) ?? start,
    end: (period && page.get("end")) ?? end,
    months: period === "season" ? chosenSeason(page) : own,
  };
}

/** A joint fit's quantities of its second variable end in "_y". @param {ResultPage} page */
const variableShown = (page) =>
  page.job.kind === "joint" && page.get("quantity")?.endsWith("_y") ? String(page.result.y) : page.job.flux;

/** The page of the series models. @param {ResultPage} page @param {Point | null} point Null without a grid. */
export const modelsAddress = (page, point) =>
  href("/series", { dataset: page.job.dataset, flux: variableShown(page), ...point, ...timesShown(page) });

/** Nothing for viewers, who cannot run jobs. @param {ResultPage} page @param {Point | null} point */
export const modelLink = (page, point) =>
  page.canWrite
    ? html`<a href=${modelsAddress(page, point)}>Model this ${page.dataset.is_grid ? "point" : "series"}</a>`
    : nothing;

/** For a map with no series beside it: the clicked point, and its link. @param {ResultPage} page */
export function pointNote(page) {
  const { point } = selection(page);
  const note = point
    ? html`${place(point.lat, point.lon)}: ${modelLink(page, point)}`
    : "Click a cell to model its series.";
  return page.canWrite ? html`<p class="muted">${note}</p>` : nothing;
}
