/** A forecast: its maps, the fan at a point, and how the method verified. */

import { choiceControl, inputControl, selectControl } from "../components/old/controls.js";
import { linkedMap, selection } from "../components/map/linked.js";
import { panel } from "../components/old/panel.js";
import { empty } from "../components/states.js";
import { api, apiUrl, getBinary } from "../lib/api.js";
import { number, units, withUnits } from "../lib/format.js";
import { geography } from "../lib/geography.js";
import { element, html } from "../lib/html.js";
import { fanCharts } from "./forecast/fan.js";
import { verification } from "./forecast/verification.js";
import { firstPlace } from "./maps/first-place.js";
import { modelLink, pointControls } from "./maps/point.js";

/**
 * @typedef {import("../lib/page.js").JobPage} JobPage
 * @typedef {import("../lib/api.js").Schemas["ResultDescription"] & Record<string, any>} Summary
 */

const STATISTICS = /** @type {const} */ ([
  ["mean", "Mean"],
  ["anomaly", "Anomaly"],
  ["std", "Standard deviation"],
  ["quantile", "Quantile"],
  ["probability", "Probability of passing the threshold"],
]);
const LEVELS = [0.01, 0.05, 0.1, 0.25, 0.5, 0.75, 0.9, 0.95, 0.99];
const FIRST_LEVEL = 0.9;

/** The reader's choices, from the URL. @param {JobPage} page @param {Summary} summary */
function choices(page, summary) {
  return {
    lead: Math.min(Math.max(1, Math.round(page.number("lead") ?? 1)), summary.time.length),
    statistic: STATISTICS.find(([name]) => name === page.get("statistic"))?.[0] ?? "mean",
    level: page.number("level") ?? FIRST_LEVEL,
    threshold: page.number("threshold") ?? Number(summary.high_value.toPrecision(3)),
    below: page.get("side") === "below",
    point: selection(page).point,
  };
}

/** @param {Summary} summary @param {boolean} onGrid */
function howItWasMade(summary, onGrid) {
  const season = summary.season_reach
    ? `within ${number(summary.season_reach)} ${summary.time_unit}s of the start's date in each year`
    : "from all seasons";
  const cells =
    summary.climate === "shared"
      ? "One climatology and one drift verified best, and serve every cell that fits them."
      : `${Math.round(100 * summary.share_own_fit)}% of cells verified better with their own drift than with the pooled one.`;
  return `Forecast from ${summary.start}. Its coefficients come only from earlier data, ${season}, back to ${summary.trained_from}. ${onGrid ? cells : ""}`;
}

/** @param {JobPage} page @param {Summary} summary @param {boolean} onGrid */
function toolbar(page, summary, onGrid) {
  /** @type {[string, string][]} */
  const leads = summary.time.map((time, index) => [`${index + 1}`, `${index + 1} · ${time}`]);
  /** @type {[string, string][]} */
  const levels = LEVELS.map((share) => [`${share}`, `${Math.round(100 * share)}%`]);
  const level = selectControl(page, {
    key: "level",
    label: "Level",
    options: levels,
    fallback: `${FIRST_LEVEL}`,
  });
  const download = element`<a class="button end" download>Forecast as NetCDF</a>`;
  page.watch(["statistic", "threshold", "side"], () => {
    const { statistic, threshold, below } = choices(page, summary);
    level.hidden = statistic !== "quantile";
    const address = { path: { job_id: page.job.id }, query: { threshold, below } };
    download.setAttribute("href", apiUrl("/jobs/{job_id}/forecast/export.nc", address));
  });
  return html`<div class="toolbar">
    ${selectControl(page, { key: "lead", label: "Steps ahead", options: leads })}
    ${onGrid && [selectControl(page, { key: "statistic", label: "Map", options: Object.fromEntries(STATISTICS) }), level]}
    ${inputControl(page, {
      key: "threshold",
      label: withUnits("Threshold", summary.variable_units),
      type: "number",
      fallback: Number(summary.high_value.toPrecision(3)),
    })}
    ${choiceControl(page, { key: "side", label: "Chance of", options: { above: "Above", below: "Below" } })}
    ${download}
  </div>`;
}

/** @param {JobPage} page @param {Summary} summary */
async function mapPanel(page, summary) {
  const ground = await geography(page);
  const map = linkedMap(page);
  const choosePlace = firstPlace(page);
  return panel(page, ["lead", "statistic", "level", "threshold", "side"], async (signal) => {
    const { lead, statistic, level, threshold, below } = choices(page, summary);
    const frame = await getBinary("/jobs/{job_id}/forecast/map", {
      path: { job_id: page.job.id },
      query: { lead, statistic, level, threshold, below },
      signal,
    });
    const { low, high } = /** @type {Record<string, any>} */ (frame);
    choosePlace(frame);
    return map.show({
      ...frame,
      ...ground,
      title: statistic === "probability" ? chance(summary, threshold, below) : frame.labels.values,
      subtitle: frame.when,
      units: frame.units.values,
      scale: statistic === "anomaly" ? "diverging" : "sequential",
      limits: low < high ? [low, high] : null,
    });
  });
}

/** @param {Summary} summary @param {number} threshold @param {boolean} below */
function chance(summary, threshold, below) {
  return `Probability ${below ? "below" : "above"} ${number(threshold, 6)} ${units(summary.variable_units)}`.trim();
}

/** @param {JobPage} page */
export default async function show(page) {
  const path = { job_id: page.job.id };
  /** @type {Summary} */
  const summary = await api.get("/jobs/{job_id}/forecast", { path, signal: page.signal });
  const { lat = 1, lon = 1 } = page.dataset.sizes ?? {};
  const onGrid = lat * lon > 1;
  const fan = panel(page, ["lat", "lon", "threshold", "side"], async (signal) => {
    const { point, threshold, below } = choices(page, summary);
    if (onGrid && !point)
      return empty("Click a cell", "Its fan chart shows the range of outcomes at every lead.");
    const query = { ...point, threshold, below };
    const data = await api.get("/jobs/{job_id}/forecast/fan", { path, query, signal });
    return [
      fanCharts(data, summary.variable_long_name, threshold, chance(summary, threshold, below)),
      onGrid && html`<p>${modelLink(page, point)}</p>`,
    ];
  });
  page.root.append(
    html`<p class="muted">${howItWasMade(summary, onGrid)}</p>
      ${toolbar(page, summary, onGrid)}
      <div class="columns">
        ${onGrid && html`<section class="card">${await mapPanel(page, summary)}</section>`}
        <section class="card stack">
          ${onGrid && html`<div class="toolbar">${pointControls(page)}</div>`}${fan}
        </section>
      </div>
      ${await verification(page, () => choices(page, summary).lead)}`,
  );
}
