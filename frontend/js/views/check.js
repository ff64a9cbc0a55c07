/** How well the fit predicts held-out time, and where its diffusion has the wrong size. */

import { selectControl } from "../components/controls.js";
import { linkedMap } from "../components/map/linked.js";
import { panel } from "../components/states.js";
import { table } from "../components/table.js";
import { api, getBinary } from "../lib/api.js";
import { count } from "../lib/format.js";
import { html, nothing } from "../lib/lit.js";
import { exportButton } from "./maps/export.js";

/**
 * @typedef {import("../lib/result.js").ResultPage} ResultPage
 * @typedef {import("../lib/api.js").Schemas["Check"]} Check
 * @typedef {NonNullable<Check["season"]>[number]} Season
 */

const MODELS = { fit: "This fit", seasonal_ar1: "Seasonal AR(1) in each cell", zero_drift: "Zero drift" };

/** @param {number | null} share */
const percent = (share) => (share === null ? null : Math.round(1000 * share) / 10 || 0);

/**
 * @param {ResultPage} page @param {{ score: "spread" | "gain", season?: Season }} query
 * @param {AbortSignal} signal @returns {Promise<import("../components/map.js").Frame>}
 */
async function scoreMap(page, query, signal) {
  const map = await getBinary("/jobs/{job_id}/check-map", { path: { job_id: page.job.id }, query, signal });
  const words = { title: map.labels.values, subtitle: map.when };
  return { ...map, ...page.ground, ...words, units: null, scale: "diverging", limits: [map.low, map.high] };
}

/** @param {Check} check */
function scores(check) {
  const rows = check.model.map((model, n) => [
    MODELS[model],
    percent(check.explained[n]),
    check.log_likelihood[n],
    check.held_out_spread[n],
  ]);
  const columns = ["Model", "Variance explained (%)", "Log-likelihood", "Spread"];
  const heldOut = html`<p class="muted">
      Each model is fitted to the first two thirds of the record, and scored on
      ${count(check.held_out_increments, "increment")} of ${check.held_out}. A higher log-likelihood is
      better. The spread is the size of (increment − a dt) ÷ (b √dt), which should be 1.
    </p>
    ${table({ label: "Scores in held-out time", columns, rows })}`;
  return html`<section class="card stack">
    <h2>Scores of the whole record</h2>
    <p>${check.check}</p>
    ${check.held_out ? heldOut : nothing}
  </section>`;
}

/** @param {ResultPage} page */
export default function show(page) {
  const loaded = page.load(["season"], async (signal) => {
    const query = { maps: false };
    const check = await api.get("/jobs/{job_id}/check", { path: { job_id: page.job.id }, query, signal });
    if (!page.dataset.is_grid) return { check, spread: null, gain: null };
    const season = check.season?.find((name) => name === page.get("season"));
    const [spread, gain] = await Promise.all([
      scoreMap(page, { score: "spread", season }, signal),
      check.held_out ? scoreMap(page, { score: "gain" }, signal) : null,
    ]);
    return { check, spread, gain };
  });

  /** @param {import("../components/map.js").Frame | null} frame @param {string} meaning */
  const mapCard = (frame, meaning) =>
    frame &&
    html`<section class="card stack">
      ${linkedMap(page, frame, { height: 420 })}
      <p class="muted">${meaning}</p>
    </section>`;

  /** @param {NonNullable<typeof loaded.value>} answer */
  function draw({ check, spread, gain }) {
    const options = [["", "All"], ...(check.season ?? []).map((name) => [name, name])];
    return html`${scores(check)}
      <div class="toolbar">
        ${spread && check.season ? selectControl(page, { key: "season", label: "Season", options }) : nothing}
        ${exportButton(page, () => [{ label: "The check", table: "check", query: {} }])}
      </div>
      <div class="columns">
        ${mapCard(spread, "Above 1.25 the diffusion is too small, and below 0.8 it is too large.")}
        ${mapCard(gain, "Above 0 the fit predicts held-out time better than the cell's own seasonal AR(1).")}
      </div>`;
  }

  return () => panel(loaded, draw);
}
