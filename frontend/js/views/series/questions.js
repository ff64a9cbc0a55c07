/** What one fitted model answers: its equation, events and return levels, and early warnings. */

import { chart, getFigure } from "../../components/chart.js";
import { choiceControl, inputControl, selectControl } from "../../components/controls.js";
import { formula } from "../../components/formula.js";
import { panel } from "../../components/states.js";
import { table } from "../../components/table.js";
import { api } from "../../lib/api.js";
import { count, number, sentence, withUnits } from "../../lib/format.js";
import { html, nothing } from "../../lib/lit.js";
import { exportButton } from "../maps/export.js";

/**
 * @typedef {import("../../lib/result.js").ResultPage} ResultPage
 * @typedef {import("../../lib/api.js").Schemas} Schemas
 * @typedef {() => Schemas["SeriesEquation"]["model"] | undefined} Chosen
 */

const STATISTICS = /** @type {const} */ ([
  "count",
  "rate",
  "share",
  "mean_duration",
  "longest_duration",
  "mean_peak",
  "extreme_peak",
]);

/** @param {{ labels: Record<string, string>, units: Record<string, string> }} found @param {string} name */
const titled = ({ labels, units }, name) => withUnits(sentence(labels[name]), units[name]);

/** @param {ResultPage} page @param {Chosen} model */
export function equationCard(page, model) {
  const found = page.load(["model"], (signal) =>
    api.get("/jobs/{job_id}/equation", { path: { job_id: page.job.id }, query: { model: model() }, signal }),
  );
  const draw = (/** @type {Schemas["SeriesEquation"]} */ each) => formula(`Equation of ${each.model}`, each);
  return () => html`<section class="card" aria-label="Equation">${panel(found, draw)}</section>`;
}

/** @param {Schemas["ThresholdEvents"]} found */
function eventTable(found) {
  const rows = STATISTICS.map((name) => {
    const [observed, modelled, lower, upper] = found[name];
    const range = lower == null || upper == null ? null : `${number(lower)} to ${number(upper)}`;
    const outside = observed != null && (observed < (lower ?? observed) || observed > (upper ?? observed));
    const mark = outside ? html`<span class="badge warn">Record outside</span>` : nothing;
    return [titled(found, name), observed, modelled, range && html`${range} ${mark}`];
  });
  const columns = [
    `Events ${found.side} ${number(found.threshold, 4)}`,
    "Observed",
    found.model,
    "90% of runs",
  ];
  return html`${table({ label: "Events", columns, rows })}
    <p class="muted">The model is counted in ${count(found.members, "run")} as long as the record.</p>`;
}

/** @param {ResultPage} page @param {Chosen} model @param {boolean} hasLevels An angle has no return levels. */
export function events(page, model, hasLevels) {
  const path = { job_id: page.job.id };
  const side = () => ({ model: model(), below: page.get("side") === "below" });
  const query = () => ({
    ...side(),
    threshold: page.number("threshold"),
    shortest: page.number("shortest") ?? 1,
  });
  const found = page.load(["model", "side", "threshold", "shortest"], async (signal) => ({
    counts: await api.get("/jobs/{job_id}/threshold-events", { path, query: query(), signal }),
    figure: await getFigure(page.job.id, "/figures/events", query(), signal),
  }));
  const levels =
    hasLevels &&
    page.load(["model", "side"], (signal) =>
      getFigure(page.job.id, "/figures/return-levels", side(), signal),
    );
  const views = () => [
    { label: "The events", table: "threshold-events", query: query() },
    hasLevels ? { label: "The return levels", table: "return-levels", query: side() } : null,
  ];
  const sides = { above: "Above", below: "Below" };
  return () => {
    const placeholder = found.value && String(Number(found.value.counts.threshold.toPrecision(4)));
    return html`<div class="toolbar">
        ${choiceControl(page, { key: "side", label: "Values", options: sides, clears: ["threshold"] })}
        ${inputControl(page, { key: "threshold", label: "Threshold", type: "number", placeholder })}
        ${inputControl(page, { key: "shortest", label: "Values in a row", type: "number", min: 1, step: 1, fallback: 1 })}
        ${exportButton(page, views)}
      </div>
      ${panel(found, ({ figure }) => chart(figure))}
      <div class="columns series-pairs">
        ${found.error ? nothing : html`<section class="card">${panel(found, ({ counts }) => eventTable(counts))}</section>`}
        ${levels ? panel(levels, chart) : nothing}
      </div>`;
  };
}

/** @param {ResultPage} page @param {Chosen} model */
export function earlyWarning(page, model) {
  const path = { job_id: page.job.id };
  const query = () => ({ model: model(), window: page.number("window") ?? undefined });
  const found = page.load(["model", "window"], async (signal) => {
    const tests = await api.get("/jobs/{job_id}/early-warning", { path, query: query(), signal });
    const draw = (/** @type {string} */ name) =>
      getFigure(page.job.id, `/figures/warning-${name}`, query(), signal);
    return { tests, figures: await Promise.all(tests.indicator.map(draw)) };
  });
  const windows = [0.1, 0.25, 0.5].map((share) => [String(share), `${100 * share}% of the record`]);
  return () =>
    html`<div class="toolbar">
        ${selectControl(page, { key: "window", label: "Window", options: windows, fallback: "0.25" })}
        ${exportButton(page, () => [{ label: "The indicators", table: "early-warning", query: query() }])}
      </div>
      ${panel(
        found,
        ({ tests, figures }) =>
          html`<p class="note">${tests.verdict} ${tests.notes}</p>
            <div class="columns series-pairs">${figures.map((figure) => chart(figure))}</div>
            <p class="muted">
              Each window is drawn at its end. p is the share of ${count(tests.members, "surrogate")} of
              ${tests.model} with as strong a trend. The variance rises with a weaker drift and with louder
              noise alike.
            </p>`,
      )}`;
}
