/** The shape of the increments: maps from the mixtures, and one cell's components over their histogram. */

import { chart, getFigure } from "../../components/chart.js";
import { inputControl, selectControl } from "../../components/controls.js";
import { linkedMap, selection } from "../../components/map/linked.js";
import { empty, panel } from "../../components/states.js";
import { facts, table } from "../../components/table.js";
import { count, number, units, withUnits } from "../../lib/format.js";
import { html, nothing } from "../../lib/lit.js";
import { tableNamed } from "../../lib/result.js";
import { href } from "../../lib/router.js";
import { frameStore } from "../maps/frames.js";
import { pointControls, pointNote } from "../maps/point.js";

/** @typedef {import("../../lib/result.js").ResultPage} ResultPage */

const SHAPES = { skewness: "Skewness", kurtosis: "Excess kurtosis", tail_probability: "Tail probability" };
const THRESHOLD = { key: "threshold", label: "Increment past", type: "number", min: 0, placeholder: "3 σ" };

/** Make it once, and call what it returns at each redraw. @param {ResultPage} page @param {() => string} time */
export function mixtureSection(page, time) {
  const { job, dataset, canWrite } = page;
  const heading = html`<h2>The shape of the increments</h2>`;
  if (!tableNamed(page, "components")) {
    const form = href("/new", { dataset: job.dataset, flux: job.flux, method: "semiparametric" });
    return () =>
      html`${heading}
        <p class="muted">
          Skewness, tails and each cell's mixture come from the semiparametric method.
          ${canWrite ? html`<a href=${form}>Run it on this variable</a>.` : nothing}
        </p>`;
  }
  const map = dataset.is_grid ? shapeMap(page, time) : undefined;
  const cell = page.load(["time", "lat", "lon"], (signal) => {
    const { point } = selection(page);
    return dataset.is_grid && !point
      ? null
      : getFigure(job.id, "/figures/components", { time: time(), ...point }, signal);
  });
  return () =>
    html`${heading}
      <div class="columns">
        ${map?.()}
        <div class="card">${panel(cell, mixture)}</div>
      </div>`;
}

/** @param {ResultPage} page @param {() => string} time */
function shapeMap(page, time) {
  const frames = frameStore(page);
  const loaded = page.load(["time", "shape", "threshold"], async () => {
    const query = { coefficient: page.get("shape") ?? "skewness", threshold: page.number("threshold") };
    const [frame, colours] = await Promise.all([
      frames.frame({ ...query, time: time() }),
      frames.colours(query),
    ]);
    return { ...frame, ...colours };
  });
  return () =>
    html`<div class="card stack">
      <div class="toolbar">
        ${selectControl(page, { key: "shape", label: "Map of", options: SHAPES })}
        ${page.get("shape") === "tail_probability" ? inputControl(page, THRESHOLD) : nothing}${pointControls(page)}
      </div>
      ${panel(loaded, (frame) => linkedMap(page, frame, { height: 440 }))}${pointNote(page)}
    </div>`;
}

/** @param {import("../../components/chart.js").Figure | null} figure */
function mixture(figure) {
  if (!figure)
    return empty("No cell is chosen", "Click the map, or type a point, to see the mixture of its state.");
  /** @type {Omit<import("../../lib/api.js").Schemas["CellMixture"], "units"> & { units: string }} */
  const fit = figure.layout.meta;
  const outcome = `${fit.converged ? "Converged in" : "Not converged after"} ${count(fit.iterations, "iteration")}`;
  return [
    chart(figure),
    facts({
      State: `${number(fit.state_low)} to ${number(fit.state_high)} ${units(fit.units)}`,
      Increments: count(fit.count),
      Skewness: fit.skewness,
      "Excess kurtosis": fit.kurtosis,
      "Mean log-likelihood": fit.log_likelihood,
      EM: html`<span class="badge ${fit.converged ? "good" : "warn"}">${outcome}</span>`,
    }),
    table({
      label: "Components",
      columns: ["Component", "Weight", withUnits("Mean", fit.units), withUnits("σ", fit.units)],
      rows: fit.weight.map((weight, index) => [`${index + 1}`, weight, fit.mean[index], fit.sigma[index]]),
    }),
  ];
}
