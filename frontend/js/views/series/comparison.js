/** One page that compares the series models. */

import { chart } from "../../components/old/chart.js";
import { choiceControl } from "../../components/old/controls.js";
import { attempt, empty } from "../../components/states.js";
import { table } from "../../components/table.js";
import { api, apiUrl } from "../../lib/api.js";
import { count, number, place } from "../../lib/format.js";
import { element, html } from "../../lib/html.js";
import { parametersOf } from "../../lib/jobs.js";
import { go, href } from "../../lib/router.js";
import * as charts from "./charts.js";
import { passageCard, surrogateCard } from "./tools.js";
import { MODELS } from "./traces.js";

/**
 * @typedef {import("../../lib/page.js").JobPage} JobPage
 * @typedef {import("./traces.js").Comparison} Comparison
 */

/** @param {JobPage} page @param {Comparison} data */
function verdict({ job, dataset, canWrite }, data) {
  const isAnomaly = data.anomaly === "true";
  const { lat, lon, anomaly } = parametersOf(job);
  const source = { dataset: job.dataset, flux: job.flux };
  /** @param {Record<string, unknown>} body */
  const open = (body) => () =>
    attempt(async () => go(`/job/${(await api.post("/jobs", { body: { ...source, ...body } })).id}`));
  const subject = [
    `${isAnomaly ? "The anomaly of " : ""}${data.variable_long_name}`,
    data.lat != null && data.lon != null && place(data.lat, data.lon),
    data.period,
    count(data.increments, "increment"),
  ];
  const isSeasonal = isAnomaly || data.notes.some((note) => note.includes("seasonal"));
  const actions = html` ${
      isSeasonal &&
      html`<button
        type="button"
        class="small"
        onclick=${open({ ...job.parameters, method: job.method, anomaly: !isAnomaly })}
      >
        ${isAnomaly ? "Keep the seasonal cycle" : "Model the anomaly"}
      </button>`
    }
    ${data.model.length === 1 && html`<button type="button" class="small" onclick=${open({ method: "compare", lat, lon, anomaly })}>Compare all four models</button>`}
    <button type="button" class="small" onclick=${open({ method: "moving_mixture", lat, lon, anomaly })}>
      Follow it through time
    </button>`;
  return html`<section class="card stack">
    ${data.recommendation && html`<h2 class="series-verdict">${data.recommendation}</h2>`}
    ${data.notes.map((note) => html`<p class="note warn">${note}</p>`)}
    <div class="page-head">
      <p class="muted">${subject.filter(Boolean).join(" · ")}</p>
      <div class="row">
        ${canWrite && actions}<a class="button quiet small" href=${href("/series")}>Another series</a>
      </div>
    </div>
  </section>`;
}

/** @param {JobPage} page @param {Comparison} data */
function scores({ job }, data) {
  /** @param {"pdf" | "acf"} name @param {number} sample @param {number} model */
  function error(name, sample, model) {
    const [value, spread] = [data[`${name}_error`][sample][model], data[`${name}_spread`][sample][model]];
    if (value == null || spread == null) return null;
    const [mantissa, exponent] = value.toExponential(1).split("e");
    return html`<span class="series-error" title="The model's own runs differ by up to ${number(spread, 2)}">
      ${mantissa}×10<sup>${exponent.replace("-", "−").replace("+", "")}</sup>${value <= spread && html` <span role="img" aria-label="within the spread">✓</span>`}</span
    >`;
  }
  const isContest = data.surprise.some((value) => value != null);
  const rows = data.model.map((model, index) => {
    const [loss, doubt] = [data.surprise[index], data.surprise_error[index]];
    return [
      html`<span class="series-swatch" style="background: ${MODELS[model].colour}"></span
        ><strong>${model}</strong>
        <span class="muted">${MODELS[model].title}</span>
        ${model === data.recommended && html`<span class="badge good">Recommended</span>`}
        <div class="muted series-description">${data.description[index]}</div>`,
      ...[1, 0].flatMap((sample) => [error("pdf", sample, index), error("acf", sample, index)]),
      ...(isContest
        ? [loss == null ? null : loss ? `+${loss.toFixed(4)} ± ${doubt?.toFixed(4)}` : "best"]
        : []),
    ];
  });
  const columns = [
    "Model",
    "PDF, held out",
    "ACF, held out",
    "PDF, in sample",
    "ACF, in sample",
    ...(isContest ? ["Surprise, held out"] : []),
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
      ${isContest && "Surprise is the log-likelihood that a model loses on each next value, beside the best one."}
    </p>
  </section>`;
}

/** @param {JobPage} page */
export async function showComparison(page) {
  const data = await api.get("/jobs/{job_id}/comparison", {
    path: { job_id: page.job.id },
    signal: page.signal,
  });
  const leading = data.recommended ?? data.model[data.model.length - 1];
  const isHeldOut = data.observed_pdf[1][0] != null;
  const [pdf, acf, drift, diffusion, potential] = Array.from({ length: 5 }, () =>
    chart({ label: "", traces: [] }),
  );
  const chosen = () =>
    data.model.findIndex(
      (model) => model === (data.model.find((one) => one === page.get("model")) ?? leading),
    );
  page.watch(["model", "sample"], () => {
    const sample = Number(isHeldOut && page.get("sample") === "held_out");
    charts.statistics(data, sample, chosen()).forEach((spec, index) => [pdf, acf][index].update(spec));
  });
  page.watch(["model"], () => {
    charts.coefficients(data, chosen()).forEach((spec, index) => [drift, diffusion][index].update(spec));
    potential.update(charts.potential(data, chosen()));
  });
  const kernel = charts.kernel(data);
  const noKernel = empty(
    "No memory kernel",
    "No model here found that earlier values add to what the present one tells, other than through coloured noise.",
  );
  const models = data.model.map((model) => [model, model]);
  const samples = { in_sample: "In sample", held_out: "Held-out half" };
  page.root.append(
    html`${verdict(page, data)}${scores(page, data)}
      <h2>Observed and simulated</h2>
      ${chart(charts.paths(data))}
      <div class="toolbar">
        ${models.length > 1 && choiceControl(page, { key: "model", label: "Bands for", options: models, fallback: leading })}
        ${isHeldOut && choiceControl(page, { key: "sample", label: "Compared with", options: samples })}
      </div>
      <div class="columns">${pdf}${acf}</div>
      <h2>Inside the models</h2>
      <p class="muted">
        Curves stop where the data does.
        ${models.length > 1 && "km, mz and emr share one drift, and so one potential."}
      </p>
      <div class="columns series-pairs">
        ${drift}${diffusion}${potential}${kernel ? chart(kernel) : element`<div class="card">${noKernel}</div>`}
      </div>
      <h2>Residual checks</h2>
      <p class="muted">
        Where a model is right, its innovations are uncorrelated and have a variance of 1 in every state.
      </p>
      <div class="columns series-pairs">${charts.residuals(data).map(chart)}</div>
      <h2>Rare events and surrogates</h2>
      ${
        data.density_by.every((by) => by === "none")
          ? html`<p class="muted">An unstable model has no stationary density and no mean passage time.</p>`
          : html`<div class="columns series-pairs">
              ${chart(charts.density(data))}${passageCard(page, data)}
            </div>`
      }
      ${surrogateCard(page, data, leading)}`,
  );
}
