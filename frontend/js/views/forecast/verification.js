/** How the method scored on held-out time, beside the simple forecasts that it should beat. */

import { chart } from "../../components/old/chart.js";
import { panel } from "../../components/old/panel.js";
import { empty } from "../../components/states.js";
import { table } from "../../components/table.js";
import { api, apiUrl } from "../../lib/api.js";
import { count, withUnits } from "../../lib/format.js";
import { html } from "../../lib/html.js";

/** @typedef {import("../../lib/api.js").Schemas["Verification"]} Scores */

/** @type {Record<string, string>} */
const NAMES = { driftmap: "Driftmap", persistence: "Persistence", climatology: "Climatology", ar1: "AR(1)" };
const GUIDE = { color: "var(--series-8)", width: 1, dash: "dot" };
const FEWEST_IN_BIN = 10;

/** @param {Scores} scores @param {(model: number) => object} points */
const lines = (scores, points) =>
  scores.model.map((model, index) => ({
    name: NAMES[model],
    mode: "lines+markers",
    line: { color: `var(--series-${index + 1})`, width: index ? 1.5 : 3 },
    marker: { size: 5 },
    ...points(index),
  }));

/** @param {Scores} scores */
function scoreTable(scores) {
  const rows = scores.lead.map((lead, index) => {
    const skills = scores.skill.slice(1).map((skill) => skill[index] ?? NaN);
    const gain = Math.min(...skills);
    const coverage = scores.coverage[0][index];
    const tone = gain > 0.005 ? "good" : gain < -0.005 ? "bad" : "";
    const text = `${Math.abs(100 * gain).toFixed(1)}% ${gain < 0 ? "worse" : "better"}`;
    const rival = NAMES[scores.model[1 + skills.indexOf(gain)]];
    return [
      lead,
      ...scores.crps.map((crps) => crps[index]),
      Number.isNaN(gain) ? null : html`<span class="badge ${tone}">${text}</span> than ${rival}`,
      coverage === null ? null : `${Math.round(100 * coverage)}%`,
      count(scores.cases[index]),
    ];
  });
  const columns = ["Lead", ...scores.model.map((model) => NAMES[model])];
  return table({
    label: "Verification by lead",
    columns: [...columns, "Against the best baseline", "In the 90% range", "Cases"],
    rows,
  });
}

/** @param {Scores} scores @param {number} lead */
function reliabilityCharts(scores, lead) {
  const at = lead - 1;
  const bins = scores.rank_share[0][at].length;
  const share = { tickformat: ".0%", rangemode: "tozero" };
  /** @param {"event_forecast" | "event_observed"} name @param {number} model */
  const filled = (name, model) =>
    scores[name][model][at].filter((_, bin) => (scores.event_cases[model][at][bin] ?? 0) >= FEWEST_IN_BIN);
  const ranks = chart({
    label: `Where outcomes fell, lead ${lead}`,
    traces: lines(scores, (model) => ({
      x: Array.from({ length: bins }, (_, bin) => (bin + 0.5) / bins),
      y: scores.rank_share[model][at],
    })),
    x: "Forecast quantile (flat is reliable)",
    y: "Share of outcomes",
    layout: {
      xaxis: { ...share, range: [0, 1] },
      yaxis: share,
      shapes: [{ type: "line", x0: 0, x1: 1, y0: 1 / bins, y1: 1 / bins, line: GUIDE }],
    },
  });
  const events = chart({
    label: `Unusually high values, lead ${lead}`,
    traces: lines(scores, (model) => ({
      x: filled("event_forecast", model),
      y: filled("event_observed", model),
    })),
    x: "Forecast probability (the diagonal is reliable)",
    y: "Observed frequency",
    layout: {
      xaxis: { ...share, range: [0, 1] },
      yaxis: { ...share, range: [0, 1] },
      shapes: [{ type: "line", x0: 0, x1: 1, y0: 0, y1: 1, line: GUIDE }],
    },
  });
  return html`<div class="columns">${ranks}${events}</div>`;
}

/** @param {import("../../lib/page.js").JobPage} page @param {() => number} lead The chosen lead. */
export async function verification(page, lead) {
  const path = { job_id: page.job.id };
  const scores = await api.get("/jobs/{job_id}/forecast/verification", { path, signal: page.signal });
  if (!scores.cases[0]) {
    return empty("Not verified", "The last fifth of the data before the start has no values to score.");
  }
  const csv = apiUrl("/jobs/{job_id}/forecast/verification", { path, query: { format: "csv" } });
  const cells = scores.sampled_cells > 1 ? ` in ${count(scores.sampled_cells, "cell")}` : "";
  return html`<section class="card stack">
    <div class="page-head">
      <h2>Verification</h2>
      <a class="button quiet small" href=${csv} download>Table as CSV</a>
    </div>
    <p class="muted">
      The whole fit was repeated on the data before ${scores.verified_from}, and scored from then to
      ${scores.verified_to}${cells}. The table gives the ${withUnits("CRPS", scores.units.crps)}, the typical
      distance between a forecast distribution and the outcome. Less is better.
    </p>
    ${scoreTable(scores)} ${panel(page, ["lead"], () => reliabilityCharts(scores, lead()))}
  </section>`;
}
