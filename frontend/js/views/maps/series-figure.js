/** The series chart's three rows, the data above its drift and its diffusion, and the words over it. */

import { selection } from "../../components/map/linked.js";
import { seriesColour } from "../../lib/colours.js";
import { count, latitude, longitude, place, units, withUnits } from "../../lib/format.js";

/**
 * @typedef {import("../../lib/result.js").ResultPage} ResultPage
 * @typedef {import("../../lib/api.js").Schemas["FieldSeries"]} Series
 */

const ROWS = /** @type {const} */ ([
  { name: "value", axis: "y3", domain: [0.7, 1] },
  { name: "drift", axis: "y2", domain: [0.35, 0.65] },
  { name: "diffusion", axis: "y", domain: [0, 0.3] },
]);

/** @param {ResultPage} page @param {Series[]} all The page's own job first. @param {string[]} names */
export function seriesFigure(page, all, names) {
  const [first] = all;
  const traces = ROWS.flatMap(({ name: row, axis: yaxis }) => {
    /** @param {string} name @param {Series} series @param {unknown} y @param {string} color */
    const trace = (name, series, y, color) => ({
      x: page.result.calendar ? series.time : series.time.map(Number),
      y,
      yaxis,
      name,
      mode: first.time.length < 4 ? "lines+markers" : "lines",
      line: { color, width: 1.1 },
      opacity: series === first ? 1 : 0.65,
      legendgroup: name,
      showlegend: row === "drift",
      hovertemplate: "%{y:.4~g}",
    });
    if (row === "value") return [trace(first.labels.value, first, first.value, "var(--muted)")];
    const truth = first[`true_${row}`];
    const estimates = all.map((series, index) =>
      trace(names[index], series, series[row], seriesColour(index)),
    );
    return truth ? [trace("Truth", first, truth, "var(--ink)"), ...estimates] : estimates;
  });
  const titles = { value: page.job.flux, drift: "Drift a", diffusion: "Diffusion b" };
  const rows = ROWS.map(({ name, axis, domain }) => {
    const text = [titles[name], units(first.units[name])].filter(Boolean).join("\n");
    return [`yaxis${axis.slice(1)}`, { domain, fixedrange: true, title: { text } }];
  });
  const layout = {
    ...Object.fromEntries(rows),
    xaxis: page.result.calendar ? { type: "date" } : { title: { text: withUnits("Time", first.units.time) } },
    showlegend: true,
    hovermode: "x unified",
    hoversubplots: "axis",
    margin: { l: 68, r: 10, t: 8, b: 30 },
  };
  return { traces, layout };
}

/** @param {ResultPage} page @param {Series} series */
export function seriesCaption(page, { lat, lon, cells }) {
  const { box } = selection(page);
  if (!page.dataset.is_grid || lat == null || lon == null) return "Through time";
  if (!box) return `At ${place(lat, lon)}`;
  const rounded = (/** @type {number} */ degrees) => +degrees.toFixed(2);
  const [south, north] = [box.south, box.north].map(rounded).map(latitude);
  const [west, east] = [box.west, box.east].map(rounded).map(longitude);
  return `Mean of ${count(cells ?? 0, "cell")}, ${south}–${north}, ${west}–${east}`;
}
