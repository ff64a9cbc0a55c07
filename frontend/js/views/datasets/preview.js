/** What an import found and assumed, and what to do with it next. */

import { chart } from "../../components/chart.js";
import { selectControl } from "../../components/controls.js";
import { fieldMap } from "../../components/map.js";
import { selection } from "../../components/map/linked.js";
import { attempt, panel } from "../../components/states.js";
import { facts, table } from "../../components/table.js";
import { api } from "../../lib/api.js";
import { count, latitude, longitude, number, place, units } from "../../lib/format.js";
import { geography } from "../../lib/geography.js";
import { html, nothing } from "../../lib/lit.js";
import { href } from "../../lib/router.js";
import { middleCell } from "../maps/point.js";
import { changeAssumption, prepare } from "./derive.js";
import { moment, span } from "./describe.js";
import { hasMaps, questions } from "./questions.js";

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

/** A variable's mean on the preview's cells, if it has one. @param {Summary} summary @param {string} name */
function meanOf({ previews }, name) {
  const map = previews[name]?.map;
  return map && { ...map, values: Float32Array.from(map.values.flat(), (value) => value ?? NaN) };
}

/** @param {Dataset} dataset @param {Summary} summary @param {Summary["variables"][number]} variable */
async function meanFrame(dataset, summary, { name, long_name, units }) {
  const map = meanOf(summary, name);
  if (!map || !summary.grid || !hasMaps(summary)) return null;
  const { coast, land } = await geography(dataset.id, name);
  const subtitle = summary.sampled ? "mean of a sample of times" : "mean over time";
  return { ...map, title: long_name || name, subtitle, units, coast, land: landAt(map, summary.grid, land) };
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
  const options = /** @type {[string, string][]} */ (all.map(({ name }) => [name, name]));

  /** The cell whose series is offered: the one that was clicked, or else one in the middle. */
  function cell() {
    const { grid } = summary;
    if (!grid) return undefined;
    if (!hasMaps(summary)) return { lat: grid.south, lon: grid.west };
    const map = meanOf(summary, chosen().name);
    return selection(page).point ?? (map ? middleCell(map) : undefined);
  }

  const shown = page.load(["flux"], (signal) =>
    Promise.all([
      meanFrame(dataset, summary, chosen()),
      api.get("/datasets/{dataset_id}/figures/preview", { path, query: { variable: chosen().name }, signal }),
    ]),
  );

  /** @param {NonNullable<typeof shown.value>} answer */
  function figures([frame, plot]) {
    /** @type {import("../../components/map.js").MapOptions} */
    const choosing = { marks: { point: cell() }, onPoint: (lat, lon) => page.set({ lat, lon }) };
    return html`<div class="columns">
      ${frame && fieldMap({ ...frame, scale: "sequential" }, { height: 300, ...(page.canWrite && choosing) })}
      ${chart(/** @type {import("../../lib/plotly.js").Figure} */ (plot))}
    </div>`;
  }

  const toolbar = () =>
    html`<div class="toolbar">
      ${all.length > 1 ? selectControl(page, { key: "flux", label: "Variable", options, fallback: usual.name }) : nothing}
      ${mayDerive(page, dataset) ? html`<button type="button" @click=${() => attempt(() => prepare(dataset))}>Select, resample or transform</button>` : nothing}
      ${dataset.job_count ? html`<a class="button" href=${href("/jobs", { dataset: dataset.id })}>See its ${count(dataset.job_count, "job")}</a>` : nothing}
    </div>`;

  return () =>
    html`${toolbar()}${questions(page, summary, { dataset: dataset.id, flux: chosen().name }, cell())}
      <section class="card stack" aria-label="Preview">${extent(summary)}${panel(shown, figures)}</section>
      <div class="columns">${assumptions(page, dataset, summary)}${variables(summary)}</div>
      ${gaps(summary)}`;
}
