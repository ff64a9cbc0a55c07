/** Maps of what each cell's own series says, and a way into any cell's series models. */

import { selectControl } from "../components/old/controls.js";
import { linkedMap, selection } from "../components/map/linked.js";
import { panel } from "../components/old/panel.js";
import { facts, table } from "../components/table.js";
import { api, apiUrl, getBinary } from "../lib/api.js";
import { count, number, place, units } from "../lib/format.js";
import { geography } from "../lib/geography.js";
import { html } from "../lib/html.js";
import { modelLink, modelsAddress, pointControls } from "./maps/point.js";

/**
 * @typedef {import("../lib/page.js").JobPage} JobPage
 * @typedef {import("../lib/api.js").Schemas["ResultDescription"] & Record<string, any>} Summary
 */

/** @type {Record<string, string>} */
const MEANINGS = {
  relaxation_time:
    "How long an anomaly takes to fall to 37% of its size, corrected for the finite step and for memory. " +
    "Under half a step, it means only that the decay is quicker than the data resolves.",
  noise: "The strength of the random forcing, corrected for the finite step.",
  noise_dependence:
    "The relative change of the noise for each standard deviation of the anomaly. " +
    "It is positive where high values are the noisier ones.",
  noise_curvature:
    "The relative growth of the noise's variance at one standard deviation to either side of normal.",
  memory: "The correlation between one step's residual and the next. A Markov model needs it to be 0.",
  local_gain:
    "How much better the cell's own drift and noise predict held-out steps than one fit to all cells, " +
    "as log-likelihood per step. Around 0, the place does not matter.",
  spread: "The size of the departures from the cell's trend and seasonal cycle.",
  relaxation_time_error: "The sampling error of the relaxation time from the cell's own series.",
  count: "How many pairs of valid values, one step apart, the cell has.",
};
const SIGNED = new Set(["noise_dependence", "noise_curvature", "memory", "local_gain"]);

/** @param {number} share */
const percent = (share) => `${Math.round(100 * share)}% of cells`;

/** @param {Summary} summary */
function findings(summary) {
  const cycle = `${count(summary.harmonics, "harmonic")} of a cycle of ${number(summary.cycle, 4)} ${summary.time_unit}s`;
  return html`<section class="card stack">
    ${facts({
      "Own fit predicts better than the pooled one": percent(summary.share_better_locally),
      "Memory beyond chance": percent(summary.share_with_memory),
      "Cells fitted": count(summary.cells),
      Period: `${summary.first_time} to ${summary.last_time}`,
      Season: summary.season === "all" ? "All year" : summary.season,
    })}
    <small class="muted">
      Each cell's mean and trend were removed,
      ${summary.harmonics ? `with ${cycle}` : "and no seasonal cycle"}.
      ${
        summary.neighbours === "used" &&
        "Relaxation time and memory are steadied with nearby cells, within each cell's sampling error."
      }
    </small>
  </section>`;
}

/** @param {JobPage} page @param {Summary} summary @param {AbortSignal} signal */
async function cellDetails(page, summary, signal) {
  const { point } = selection(page);
  const names = summary.quantities.map(({ label, units: unit }) =>
    [label, units(unit)].filter(Boolean).join(", "),
  );
  if (!point) {
    const rows = summary.quantities.map(({ low, median, high }, index) => [names[index], low, median, high]);
    return html`<h2>All cells</h2>
      ${table({ label: "The range over cells", columns: ["Quantity", "5%", "Median", "95%"], rows })}
      <p class="muted">
        ${page.canWrite ? "Click a cell to open its series models, or type a place for its values." : "Click a cell for its values."}
      </p>`;
  }
  const path = { job_id: page.job.id };
  const cell = await api.get("/jobs/{job_id}/cells/point", { path, query: point, signal });
  const rows = summary.quantities.map(({ name, median }, index) => [names[index], cell.values[name], median]);
  return html`<div class="page-head">
      <h2>${place(cell.lat, cell.lon)}</h2>
      ${modelLink(page, point)}
    </div>
    ${table({ label: "This cell's values", columns: ["Quantity", "This cell", "Median cell"], rows })}`;
}

/** @param {JobPage} page */
export default async function show(page) {
  const path = { job_id: page.job.id };
  const [summary, ground] = await Promise.all([
    api.get("/jobs/{job_id}/cells", { path, signal: page.signal }),
    geography(page),
  ]);
  const map = linkedMap(page, {
    onPoint(lat, lon) {
      // The back button then returns to this cell's values.
      page.set({ lat, lon });
      if (page.canWrite) location.assign(modelsAddress(page, { lat, lon }));
    },
  });
  const meaning = Object.assign(document.createElement("p"), { className: "muted" });
  const options = Object.fromEntries(summary.quantities.map(({ name, label }) => [name, label]));
  /** @param {"nc" | "csv"} format */
  const exported = (format) => apiUrl("/jobs/{job_id}/cells/export.{format}", { path: { ...path, format } });

  /** @param {AbortSignal} signal */
  async function drawMap(signal) {
    const { name, label, units } =
      summary.quantities.find(({ name }) => name === page.get("quantity")) ?? summary.quantities[0];
    const frame = await getBinary("/jobs/{job_id}/cells/map", { path, query: { quantity: name }, signal });
    const scale = SIGNED.has(name) ? "diverging" : "sequential";
    meaning.textContent = MEANINGS[name];
    return [map.show({ ...frame, ...ground, title: label, units, scale }), meaning];
  }

  page.root.append(
    html`${findings(summary)}
      <div class="toolbar">
        ${selectControl(page, { key: "quantity", label: "Show", options })}${pointControls(page)}
        <a class="button end" href=${exported("nc")} download>All maps as NetCDF</a>
        <a class="button" href=${exported("csv")} download>As CSV</a>
      </div>
      <div class="columns">
        <section class="card">${panel(page, ["quantity"], drawMap)}</section>
        <section class="card">
          ${panel(page, ["lat", "lon"], (signal) => cellDetails(page, summary, signal))}
        </section>
      </div>`,
  );
}
