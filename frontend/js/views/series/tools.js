/** What is computed from the fitted models on request: passage times and surrogates. */

import { inputControl, inputField, selectField } from "../../components/controls.js";
import { submission } from "../../components/form.js";
import { panel } from "../../components/states.js";
import { table } from "../../components/table.js";
import { api, apiUrl, send } from "../../lib/api.js";
import { save } from "../../lib/download.js";
import { count, number, withUnits } from "../../lib/format.js";
import { html, nothing } from "../../lib/lit.js";

/**
 * @typedef {import("../../lib/page.js").JobPage} JobPage
 * @typedef {import("../../lib/api.js").Schemas} Schemas
 */

/** @param {number} value @param {number} digits */
const rounded = (value, digits) => number(Number(value.toPrecision(digits)), digits);

/** A mean time with its 90% interval. @param {{ mean: number | null, lower: number | null, upper: number | null }} time */
function timeWithInterval({ mean, lower, upper }) {
  if (mean == null) return lower ? `over ${rounded(lower, 2)}` : null;
  const interval =
    upper == null ? `over ${rounded(lower ?? 0, 2)}` : `${rounded(lower ?? 0, 2)} to ${rounded(upper, 2)}`;
  return html`${rounded(mean, 3)} <span class="muted">(${interval})</span>`;
}

/** @param {Schemas["PassageTime"]} time */
function modelledTime(time) {
  const { extrapolated, unfinished, members } = time;
  return html`${timeWithInterval(time)}
  ${extrapolated ? html`<span class="badge warn">Extrapolated</span>` : nothing}
  ${unfinished ? html`<div class="muted">${unfinished} of ${members} runs unfinished</div>` : nothing}`;
}

/** @param {Schemas["RecordedPassages"] | null} own */
const recordedTime = (own) =>
  own?.passages
    ? html`${timeWithInterval(own)}
        <div class="muted">${count(own.passages, "passage")}</div>`
    : "no passage";

/** @param {Schemas["Passages"]} found */
function passageTable({ start, target, times, back, time_unit }) {
  /** @param {Schemas["PassageTime"]} time */
  const how = ({ by, as_recorded }) =>
    as_recorded ? "runs, as recorded" : by === "simulation" ? "runs of the process" : "Fokker-Planck";
  const rows = [
    ...(times[0].record ? [["The record", recordedTime(times[0].record), recordedTime(back[0].record)]] : []),
    ...times.map((time, index) => [
      html`${time.model} <span class="muted">${how(time)}</span>`,
      modelledTime(time),
      modelledTime(back[index]),
    ]),
  ];
  const [from, to] = [number(start, 4), number(target, 4)];
  const columns = [withUnits("Mean time", time_unit), `${from} to ${to}`, `${to} to ${from}`];
  const exact = times.some(({ by }) => by !== "simulation");
  return html`${table({ label: "Mean first-passage times", columns, rows })}
    <p class="muted">
      Brackets hold 90% intervals, with the uncertainty of the fit.
      ${exact ? "Fokker-Planck also counts crossings between two steps, which a record misses." : nothing}
    </p>`;
}

/** @param {JobPage} page @param {string} subject */
export function passageCard(page, subject) {
  const found = page.load(["start", "target"], (signal) => {
    const query = { start: page.number("start"), target: page.number("target") };
    return api.get("/jobs/{job_id}/passage", { path: { job_id: page.job.id }, query, signal });
  });
  /** @param {"start" | "target"} key @param {string} label */
  const end = (key, label) =>
    inputControl(page, { key, label, type: "number", placeholder: found.value?.[key].toString() });
  return () =>
    html`<section class="card stack">
      <h3>Mean first-passage time of ${subject}</h3>
      <div class="toolbar">${end("start", "From")}${end("target", "To")}</div>
      ${panel(found, passageTable)}
    </section>`;
}

const RUNS = [
  ["true", "As observed"],
  ["false", "The underlying process"],
];

/** @param {JobPage} page @param {Schemas["SeriesComparison"]} data @param {import("./comparison.js").About} about */
export function surrogateCard({ job, signal }, data, about) {
  const path = { job_id: job.id };
  const download = submission(async (query) => {
    const { model, format } = query;
    const [url, name] = format
      ? [apiUrl("/jobs/{job_id}/surrogates", { path, query }), `synthetic surrogates.${format}`]
      : [apiUrl("/jobs/{job_id}/model.nc", { path, query: { model } }), "model.nc"];
    save(`${about.value_title} ${model} ${name}`, await (await send(url, { signal })).blob());
  });
  const whole = { type: "number", step: 1, required: true };
  const steps = Math.min(data.increments + 1, 100_000);
  return () =>
    html`<form class="card stack" aria-label="Surrogates" @submit=${download.submit}>
      <div class="toolbar">
        ${selectField({ label: "Model", name: "model", options: data.model.map((one) => [one, one]), value: about.default_model })}
        ${selectField({ label: "Runs", name: "observed", options: RUNS, value: "true" })}
        ${inputField({ ...whole, label: "Members", name: "members", value: 10, min: 1, max: 5000 })}
        ${inputField({ ...whole, label: "Steps", name: "steps", value: steps, min: 1 })}
        ${inputField({ ...whole, label: "Seed", name: "seed", value: 0, min: 0 })}
        <button type="submit" class="primary" name="format" value="csv" ?disabled=${download.busy}>
          CSV
        </button>
        <button type="submit" name="format" value="nc" ?disabled=${download.busy}>NetCDF</button>
        <button type="submit" class="quiet end" ?disabled=${download.busy}>The model itself</button>
      </div>
      ${download.note()}
    </form>`;
}
