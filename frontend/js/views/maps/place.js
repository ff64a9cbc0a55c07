/** What a result holds at the chosen point or box: its series, or its values if it has no time axis. */

import { selection } from "../../components/map/linked.js";
import { panel } from "../../components/states.js";
import { table } from "../../components/table.js";
import { place, withUnits } from "../../lib/format.js";
import { html, nothing } from "../../lib/lit.js";
import { getTable } from "../../lib/result.js";
import { optionValues } from "./controls.js";
import { pointSeries, seriesExport, seriesQuery } from "./point-series.js";
import { modelLink, placeCard } from "./point.js";

/** @typedef {import("../../lib/result.js").ResultPage} ResultPage */

/** @param {ResultPage} page */
function valuesQuery(page) {
  const { point, box } = selection(page);
  const where = box ?? point;
  return where && { ...where, ...optionValues(page) };
}

/** @param {ResultPage} page @param {(() => string | undefined) | undefined} also Another job to set beside this one. */
function pointValues(page, also) {
  const { options } = page.result;
  const quantities = page.result.quantities.filter(({ median }) => median != null);
  const loaded = page.load(["lat", "lon", "box", "other", ...Object.keys(options)], async (signal) => {
    const [query, other] = [valuesQuery(page), also?.()];
    const jobs = other ? [page.job.id, other] : [page.job.id];
    const found =
      query && (await Promise.all(jobs.map((job) => getTable(page, "point", query, { job, signal }))));
    return { found, ...selection(page) };
  });
  const names = quantities.map(({ label, units }) => withUnits(label, units));

  const allCells = () =>
    html`<h2>All cells</h2>
      ${table({
        label: "The range over cells",
        columns: ["Quantity", "5%", "Median", "95%"],
        rows: quantities.map(({ low, median, high }, index) => [names[index], low, median, high]),
      })}`;

  /** @param {NonNullable<typeof loaded.value>} answer */
  function draw({ found, point, box }) {
    if (!found) return allCells();
    const headings = found.length > 1 ? ["A", "B"] : [box ? "This box" : "This cell"];
    const corners = box && `Area mean, ${place(box.south, box.west)} to ${place(box.north, box.east)}`;
    return html`<div class="page-head">
        <h2>${corners ?? place(found[0].lat, found[0].lon)}</h2>
        ${box ? nothing : modelLink(page, point)}
      </div>
      ${table({
        label: "The values here",
        columns: ["Quantity", ...headings, found.length > 1 ? "A's median cell" : "Median cell"],
        rows: quantities.map(({ name, median }, index) => [
          names[index],
          ...found.map(({ values }) => values[name]),
          median,
        ]),
      })}`;
  }

  return () => placeCard(page, "Values", panel(loaded, draw));
}

/** @param {ResultPage} page @param {Parameters<typeof pointSeries>[1]} [options] @returns {() => unknown} */
export const placePanel = (page, options) =>
  page.result.time.length ? pointSeries(page, options) : pointValues(page, options?.also);

/** @param {ResultPage} page @returns {import("./export.js").Export | null} */
export function placeExport(page) {
  if (page.result.time.length) return seriesQuery(page) && seriesExport(page);
  const query = valuesQuery(page);
  return query && { label: "The values", table: "point", query };
}
