/** What an import found and assumed, and what to do with it next. */

import { chart } from "../../components/chart.js";
import { selectControl } from "../../components/controls.js";
import { fieldMap } from "../../components/map.js";
import { attempt, panel } from "../../components/states.js";
import { facts, table } from "../../components/table.js";
import { api } from "../../lib/api.js";
import { count, latitude, longitude, number, place, units } from "../../lib/format.js";
import { geography } from "../../lib/geography.js";
import { html, nothing } from "../../lib/lit.js";
import { href } from "../../lib/router.js";
import { nextStep } from "./actions.js";
import { changeAssumption, prepare } from "./derive.js";
import { moment, span } from "./describe.js";

/**
 * @typedef {import("./actions.js").Dataset} Dataset
 * @typedef {import("../../lib/api.js").Schemas["DatasetSummary"]} Summary
 * @typedef {import("../../lib/page.js").Page} Page
 */

/** @param {Page} page @param {Dataset} dataset */
const mayDerive = (page, dataset) => page.canWrite && dataset.source !== "synthetic";

/** @param {Summary} summary */
function extent({ time, grid }) {
  const isPoint = grid && grid.rows * grid.columns === 1;
  return facts({
    Period: `${span(time)}${time.units ? ` (${time.units})` : ""}`,
    Step: time.step ?? "Not regular",
    Times: count(time.count),
    Gaps: time.step && (time.gap_count ? count(time.gap_count) : "None"),
    Calendar: /gregorian|standard/.test(time.calendar ?? "") ? null : time.calendar,
    Place: isPoint ? place(grid.south, grid.west) : null,
    Grid: isPoint
      ? null
      : grid && `${grid.rows} × ${grid.columns}, ${count(grid.valid_cells, "cell")} with data`,
    Region: isPoint
      ? null
      : grid &&
        `${latitude(grid.south)} to ${latitude(grid.north)}, ${longitude(grid.west)} to ${longitude(grid.east)}`,
  });
}

/**
 * The whole grid's land, at the preview's fewer cells.
 * @param {{ lat: number[], lon: number[] }} map @param {NonNullable<Summary["grid"]>} grid @param {Uint8Array} land
 */
function landAt({ lat, lon }, { rows, columns, south, north, west, east }, land) {
  const row = (/** @type {number} */ at) => Math.round(((at - south) / (north - south || 1)) * (rows - 1));
  const column = (/** @type {number} */ at) => Math.round(((at - west) / (east - west || 1)) * (columns - 1));
  return lat.flatMap((y) => lon.map((x) => land[row(y) * columns + column(x)]));
}

/** @param {Dataset} dataset @param {Summary} summary @param {Summary["variables"][number]} variable */
async function meanMap(dataset, { previews, grid, sampled }, { name, units: unit }) {
  const map = previews[name]?.map;
  if (!map || !grid || map.lat.length * map.lon.length === 1) return nothing;
  const values = Float32Array.from(map.values.flat(), (value) => value ?? NaN);
  const { coast, land } = await geography({ job: { dataset: dataset.id, flux: name } });
  const subtitle = sampled ? "mean of a sample of times" : "mean over time";
  const frame = { ...map, values, title: name, subtitle, units: unit, coast, land: landAt(map, grid, land) };
  return fieldMap({ ...frame, scale: "sequential" }, { height: 300 });
}

/** @param {Page} page @param {Dataset} dataset @param {Summary} summary */
function assumptions(page, dataset, summary) {
  const items = summary.assumptions.map(({ text, option, value }) => {
    const change = () => option && attempt(() => changeAssumption(dataset, { text, option, value }));
    const button = html`<button type="button" class="small" aria-label="Change: ${text}" @click=${change}>
      Change
    </button>`;
    return html`<li><span>${text}</span>${option && mayDerive(page, dataset) ? button : nothing}</li>`;
  });
  if (!items.length) return null;
  return html`<section class="card">
    <h2>What was assumed</h2>
    <ul class="assumptions">
      ${items}
    </ul>
  </section>`;
}

/** @param {Summary} summary */
function variables({ variables, sampled }) {
  const rows = variables.map((one) => [
    html`<div>
      ${one.name}${one.long_name === one.name ? nothing : html`<br /><small>${one.long_name}</small>`}
    </div>`,
    html`<span class="unit">${units(one.units) || "–"}</span>`,
    one.minimum,
    one.mean,
    one.maximum,
    `${number(100 * one.missing, 2)}%`,
  ]);
  const columns = ["Name", "Unit", "Least", "Mean", "Greatest", "Missing"];
  return html`<section class="card dataset-variables">
    <h2>Variables</h2>
    ${table({ label: "Variables", columns, rows })}
    ${sampled ? html`<small>From a sample of the times.</small>` : nothing}
  </section>`;
}

/** @param {Summary} summary */
function gaps({ time }) {
  if (!time.gap_count) return null;
  const rows = time.gaps.map(({ after, before, missing }) => [moment(after), moment(before), missing]);
  const first = time.gap_count > rows.length ? ` These are the first ${rows.length}.` : "";
  return html`<details class="card">
    <summary>${count(time.gap_count, "gap")} in time</summary>
    <p class="muted">No increment spans a gap.${first}</p>
    ${table({ label: "Gaps", columns: ["After", "Before", "Steps missing"], rows })}
  </details>`;
}

/** @param {Page} page @param {Dataset} dataset */
export async function preview(page, dataset) {
  const path = { dataset_id: dataset.id };
  const summary = await api.get("/datasets/{dataset_id}/preview", { path, signal: page.signal });
  const all = summary.variables;
  const usual = all.find(({ name }) => name === "latent") ?? all.find(({ missing }) => missing < 1) ?? all[0];
  const chosen = () => all.find(({ name }) => name === page.get("flux")) ?? usual;
  // One series can be modelled at uneven times.
  const isUsable = Boolean(summary.time.step) || (!summary.grid && summary.time.count > 1);

  const { grid } = summary;
  const onlyCell = grid && grid.rows * grid.columns === 1 ? { lat: grid.south, lon: grid.west } : undefined;
  const options = /** @type {[string, string][]} */ (all.map(({ name }) => [name, name]));
  const irregular =
    summary.time.count < 2
      ? "One time has no increments to estimate from."
      : "The times have no regular step. Resample them before you estimate.";

  const shown = page.load(["flux"], (signal) =>
    Promise.all([
      meanMap(dataset, summary, chosen()),
      api.get("/datasets/{dataset_id}/figures/preview", { path, query: { variable: chosen().name }, signal }),
    ]),
  );

  function toolbar() {
    const next = nextStep(dataset, chosen().name, onlyCell);
    return html`<div class="toolbar">
      ${all.length > 1 ? selectControl(page, { key: "flux", label: "Variable", options, fallback: usual.name }) : nothing}
      ${page.canWrite && isUsable ? html`<a class="button primary" href=${next.link}>${next.label}</a>` : nothing}
      ${page.canWrite && summary.time.step && (all.length > 1 || dataset.is_grid) ? html`<a class="button" href=${href("/new", { dataset: dataset.id, flux: chosen().name, method: "system" })}>Fit a system</a>` : nothing}
      ${mayDerive(page, dataset) ? html`<button type="button" class=${isUsable ? "" : "primary"} @click=${() => attempt(() => prepare(dataset))}>Select, resample or transform</button>` : nothing}
      ${dataset.job_count ? html`<a class="button" href=${href("/jobs", { dataset: dataset.id })}>See its ${count(dataset.job_count, "job")}</a>` : nothing}
    </div>`;
  }

  return () =>
    html`${toolbar()}${isUsable ? nothing : html`<p class="note warn">${irregular}</p>`}
      <section class="card stack" aria-label="Preview">
        ${extent(summary)}${panel(shown, ([map, plot]) => html`<div class="columns">${map}${chart(/** @type {import("../../lib/plotly.js").Figure} */ (plot))}</div>`)}
      </section>
      <div class="columns">${assumptions(page, dataset, summary)}${variables(summary)}</div>
      ${gaps(summary)}`;
}
