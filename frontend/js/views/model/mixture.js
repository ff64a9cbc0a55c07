/** The shape of the increments: maps from the mixtures, and one cell's components over their histogram. */

import { chart } from "../../components/old/chart.js";
import { inputControl, selectControl } from "../../components/controls.js";
import { linkedMap, selection } from "../../components/map/linked.js";
import { panel } from "../../components/old/panel.js";
import { empty, panel as loadedPanel } from "../../components/states.js";
import { facts, table } from "../../components/table.js";
import { api, getBinary } from "../../lib/api.js";
import { seriesColour } from "../../lib/colours.js";
import { count, number, place, units, withUnits } from "../../lib/format.js";
import { html, nothing } from "../../lib/lit.js";
import { href } from "../../lib/router.js";
import { pointControls, pointNote } from "../maps/point.js";

/** @typedef {import("../model.js").Model} Model */

/** @type {Record<string, string>} */
const SHAPES = { skewness: "Skewness", kurtosis: "Excess kurtosis", tail_probability: "Tail probability" };

/** @param {Model} model */
export function mixtureSection(model) {
  const { job, dataset, canWrite } = model.page;
  const heading = html`<h2>The shape of the increments</h2>`;
  if (job.method !== "semiparametric") {
    const form = href("/new", { dataset: job.dataset, flux: job.flux, method: "semiparametric" });
    return () =>
      html`${heading}
        <p class="muted">
          Skewness, tails and each cell's mixture come from the semiparametric method.
          ${canWrite ? html`<a href=${form}>Run it on this variable</a>.` : nothing}
        </p>`;
  }
  const [map, cell] = [dataset.is_grid ? shapeMap(model) : undefined, cellPanel(model)];
  return () =>
    html`${heading}
      <div class="columns">${map?.()}${cell}</div>`;
}

/** @param {Model} model */
function shapeMap({ page, path, time }) {
  const loaded = page.load(["time", "shape", "threshold"], async (signal) => {
    const coefficient = page.get("shape") ?? "skewness";
    const query = { coefficient, threshold: page.number("threshold") };
    const [frame, { low, high, scale }] = await Promise.all([
      getBinary("/jobs/{job_id}/map", { path, query: { ...query, time: time() }, signal }),
      api.get("/jobs/{job_id}/limits", { path, query, signal }),
    ]);
    const { lat, lon, values, labels, when } = frame;
    return {
      lat,
      lon,
      values,
      ...page.ground,
      title: labels.values,
      subtitle: when,
      scale,
      limits: [low, high],
    };
  });
  const threshold = () =>
    inputControl(page, {
      key: "threshold",
      label: "Increment past",
      type: "number",
      min: 0,
      placeholder: "3 σ",
    });
  return () =>
    html`<div class="card stack">
      <div class="toolbar">
        ${selectControl(page, { key: "shape", label: "Map of", options: SHAPES })}${page.get("shape") === "tail_probability" ? threshold() : nothing}
        ${pointControls(page)}
      </div>
      ${loadedPanel(loaded, (frame) => linkedMap(page, frame, { height: 440 }))}${pointNote(page)}
    </div>`;
}

/** @param {Model} model */
function cellPanel({ page, path, time }) {
  const plot = chart({ label: "Mixture", traces: [], height: 280 });
  const drawn = panel(page, ["time", "lat", "lon"], async (signal) => {
    const { point } = selection(page);
    if (page.dataset.is_grid && !point) {
      return empty("No cell is chosen", "Click the map, or type a point, to see the mixture of its state.");
    }
    const fit = await api.get("/jobs/{job_id}/components", {
      path,
      query: { time: time(), ...point },
      signal,
    });
    const where = fit.lat == null || fit.lon == null ? "" : ` at ${place(fit.lat, fit.lon)}`;
    const x = fit.increment;
    const total = x.map((_, at) => fit.density.reduce((sum, component) => sum + (component[at] ?? 0), 0));
    const highest = Math.max(...fit.histogram.map(Number));
    plot.update({
      label: `Mixture${where}, ${fit.when}`,
      x: withUnits("Increment", fit.units.increment),
      y: withUnits("Density", fit.units.density),
      traces: [
        {
          name: "Observed",
          type: "bar",
          x: fit.bar,
          y: fit.histogram,
          marker: { color: "var(--line-strong)" },
        },
        { name: "Mixture", x, y: total, mode: "lines", line: { color: "var(--ink)", width: 2 } },
        ...fit.density.map((y, index) => ({
          name: `${index + 1}`,
          x,
          y,
          mode: "lines",
          line: { color: seriesColour(index) },
        })),
      ],
      // A component that has collapsed onto tied values would flatten all the rest.
      layout: { bargap: 0.06, yaxis: { range: [0, 1.25 * highest] } },
    });
    const outcome = `${fit.converged ? "Converged in" : "Not converged after"} ${count(fit.iterations, "iteration")}`;
    return [
      plot,
      facts({
        State: `${number(fit.state_low)} to ${number(fit.state_high)} ${units(fit.units.mean)}`,
        Increments: count(fit.count),
        Skewness: fit.skewness,
        "Excess kurtosis": fit.kurtosis,
        "Mean log-likelihood": fit.log_likelihood,
        EM: html`<span class="badge ${fit.converged ? "good" : "warn"}">${outcome}</span>`,
      }),
      table({
        label: "Components",
        columns: ["Component", "Weight", withUnits("Mean", fit.units.mean), withUnits("σ", fit.units.sigma)],
        rows: fit.weight.map((weight, index) => [`${index + 1}`, weight, fit.mean[index], fit.sigma[index]]),
      }),
    ];
  });
  return html`<div class="card">${drawn}</div>`;
}
