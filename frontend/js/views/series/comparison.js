/** One page that compares the series models. */

import { chart, loadFigure } from "../../components/chart.js";
import { choiceControl } from "../../components/controls.js";
import { attempt, panel } from "../../components/states.js";
import { table } from "../../components/table.js";
import { api, apiUrl } from "../../lib/api.js";
import { count, number } from "../../lib/format.js";
import { parametersOf } from "../../lib/jobs.js";
import { html, nothing } from "../../lib/lit.js";
import { go, href } from "../../lib/router.js";
import { isAnswer, questions } from "./questions.js";
import { passageCard, surrogateCard } from "./tools.js";

/**
 * @typedef {import("../../lib/page.js").JobPage} JobPage
 * @typedef {import("../../lib/api.js").Schemas} Schemas
 * @typedef {Schemas["SeriesComparison"]} Comparison
 * @typedef {Schemas["ResultDescription"] & {
 *   models: Record<string, { title: string, colour: string }>, default_model: string, value_title: string,
 * }} About
 */

/** @param {JobPage} page @param {Comparison} data @param {About} about */
function verdict({ job, canWrite }, data, about) {
  const isAnomaly = data.anomaly === "true";
  const { lat, lon, anomaly } = parametersOf(job);
  /** @param {string} label @param {Record<string, unknown>} parameters */
  function action(label, parameters) {
    const body = { dataset: job.dataset, flux: job.flux, ...parameters };
    const open = async () => go(`/job/${(await api.post("/jobs", { body })).id}`);
    return html`<button type="button" class="small" @click=${() => attempt(open)}>${label}</button>`;
  }
  const subject = [about.summary.Series, data.period, count(data.increments, "increment")];
  const isSeasonal = isAnomaly || data.notes.some((note) => note.includes("seasonal"));
  const other = { ...job.parameters, method: job.method, anomaly: !isAnomaly };
  const actions = [
    isSeasonal && action(isAnomaly ? "Keep the trend and season" : "Model the anomaly", other),
    job.method !== "compare" && action("Compare all four models", { method: "compare", lat, lon, anomaly }),
    !data.step.startsWith("about") &&
      action("Follow it through time", { method: "moving_mixture", lat, lon, anomaly }),
  ].filter(Boolean);
  return html`<section class="card stack">
    ${data.recommendation ? html`<h2 class="series-verdict">${data.recommendation}</h2>` : nothing}
    ${data.notes.map((note) => html`<p class="note warn">${note}</p>`)}
    <div class="page-head">
      <p class="muted">${subject.filter(Boolean).join(" · ")}</p>
      <div class="row">
        ${canWrite ? actions : nothing}<a class="button quiet small" href=${href("/series")}
          >Another series</a
        >
      </div>
    </div>
  </section>`;
}

/** @param {JobPage} page @param {Comparison} data @param {About} about */
function scores({ job }, data, { models }) {
  /** @param {"pdf" | "acf"} name @param {number} sample @param {number} model */
  function error(name, sample, model) {
    const [value, spread] = [data[`${name}_error`][sample][model], data[`${name}_spread`][sample][model]];
    if (value == null || spread == null) return null;
    const [mantissa, exponent] = value.toExponential(1).split("e");
    return html`<span class="series-error" title="The model's own runs differ by up to ${number(spread, 2)}">
      ${mantissa}×10<sup>${exponent.replace("-", "−").replace("+", "")}</sup>${value <= spread ? html` <span role="img" aria-label="within the spread">✓</span>` : nothing}</span
    >`;
  }
  const isContest = data.surprise.some((value) => value != null);
  const rows = data.model.map((model, index) => {
    const [loss, doubt] = [data.surprise[index], data.surprise_error[index]];
    const failed = data.failed_checks?.[index];
    return [
      html`<span class="series-swatch" style="background: ${models[model].colour}"></span
        ><strong>${model}</strong>
        <span class="muted">${models[model].title}</span>
        ${model === data.recommended ? html`<span class="badge good">Recommended</span>` : nothing}
        <div class="muted series-description">${data.description[index]}</div>
        ${failed ? html`<div class="series-description series-failed">Fails its checks: it ${failed}.</div>` : nothing}`,
      ...[1, 0].flatMap((sample) => [error("pdf", sample, index), error("acf", sample, index)]),
      ...(isContest
        ? [
            loss == null
              ? null
              : loss
                ? html`<span class="series-error">+${loss.toFixed(3)} ± ${doubt?.toFixed(3)}</span>`
                : "best",
          ]
        : []),
    ];
  });
  const columns = [
    "Model",
    "PDF, held out",
    "ACF, held out",
    "PDF, in sample",
    "ACF, in sample",
    ...(isContest ? ["Surprise, cross-validated"] : []),
  ];
  const file = apiUrl("/jobs/{job_id}/scores", { path: { job_id: job.id }, query: { format: "csv" } });
  return html`<section class="card stack">
    <div class="page-head">
      <h2>Scores</h2>
      <a class="button quiet small" href=${file} download>Scores as CSV</a>
    </div>
    ${table({ label: "Scores", columns, rows })}
    <p class="muted">
      Mean squared errors against the mean of ${count(data.members, "run")}; less is better. ✓ marks an error
      within the spread of the model's own runs. Held out means fitted on the first half and scored on the
      second.
      ${isContest ? "Surprise is the log-likelihood that a model loses on each next value beside the best one, with each block of the record held out in turn." : nothing}
    </p>
  </section>`;
}

/** @param {JobPage} page */
export async function showComparison(page) {
  const request = { path: { job_id: page.job.id }, signal: page.signal };
  const [data, description] = await Promise.all([
    api.get("/jobs/{job_id}/comparison", request),
    api.get("/jobs/{job_id}/result", request),
  ]);
  const about = /** @type {About} */ (description);
  const isHeldOut = data.observed_pdf[1][0] != null;
  // An address may name what this job lacks.
  const chosen = () => ({
    model: data.model.find((one) => one === page.get("model")),
    sample: isHeldOut && page.get("sample") === "held_out" ? "held_out" : null,
  });
  const figures = new Map(
    about.figures
      .filter(({ name }) => !isAnswer(name))
      .map(({ name, path, options }) => {
        const query = () =>
          Object.fromEntries(Object.entries(chosen()).filter(([key]) => options.includes(key)));
        return [name, loadFigure(page, path, options, query)];
      }),
  );
  /** @param {string[]} names */
  const charts = (...names) =>
    names.flatMap((name) => figures.get(name) ?? []).map((one) => panel(one, chart));
  const passage = figures.has("stationary-density") && passageCard(page, about.value_title);
  const answers = questions(page, data, about);
  const surrogates = surrogateCard(page, data, about.default_model);
  const models = data.model.map((model) => [model, model]);
  const samples = { in_sample: "In sample", held_out: "Held-out half" };
  return () =>
    html`${verdict(page, data, about)}${scores(page, data, about)}
      <h2>Observed and simulated</h2>
      ${charts("paths")}
      <div class="toolbar">
        ${models.length > 1 ? choiceControl(page, { key: "model", label: "Bands for", options: models, fallback: about.default_model }) : nothing}
        ${isHeldOut ? choiceControl(page, { key: "sample", label: "Compared with", options: samples }) : nothing}
      </div>
      <div class="columns">${charts("pdf", "acf")}</div>
      <h2>Inside the models</h2>
      <p class="muted">
        Curves stop where the data does.
        ${models.length > 1 ? "km, mz and emr share one drift, and so one potential." : nothing}
      </p>
      <div class="columns series-pairs">${charts("drift", "diffusion", "potential", "kernel")}</div>
      <h2>Residual checks</h2>
      <p class="muted">
        Where a model is right, its innovations are uncorrelated and have a variance of 1 in every state.
      </p>
      <div class="columns series-pairs">
        ${charts("residual-acf", "residual-variance", "noise-acf", "pawula")}
      </div>
      ${answers()}
      <h2>Passages and surrogates</h2>
      ${
        passage
          ? html`<div class="columns series-pairs">${charts("stationary-density")}${passage()}</div>`
          : html`<p class="muted">An unstable model has no stationary density and no mean passage time.</p>`
      }
      ${surrogates()}`;
}
