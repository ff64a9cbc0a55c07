/** One page that compares the series models. */

import { chart, loadFigure } from "../../components/chart.js";
import { choiceControl } from "../../components/controls.js";
import { fold } from "../../components/fold.js";
import { attempt, panel } from "../../components/states.js";
import { table } from "../../components/table.js";
import { api } from "../../lib/api.js";
import { count, number, shortTimes } from "../../lib/format.js";
import { takenBy } from "../../lib/jobs.js";
import { html, nothing } from "../../lib/lit.js";
import { go, href } from "../../lib/router.js";
import { exportButton } from "../maps/export.js";
import { earlyWarning, equationCard, events } from "./questions.js";
import { passageCard, surrogateCard } from "./tools.js";

/**
 * @typedef {import("../../lib/result.js").ResultPage} ResultPage
 * @typedef {import("../../lib/api.js").Schemas} Schemas
 * @typedef {Schemas["SeriesComparison"]} Comparison
 * @typedef {Schemas["ResultDescription"] & {
 *   models: Record<string, { title: string, colour: string }>, default_model: string, value_title: string,
 * }} About
 */

/** @param {ResultPage} page @param {Comparison} data @param {About} about */
function verdict({ job, canWrite }, data, about) {
  const isAnomaly = data.anomaly === "true";
  /** Another job on this series, with every parameter that its method takes. @param {string} label @param {string} method */
  function action(label, method, anomaly = isAnomaly) {
    const body = {
      ...takenBy(method, job.parameters),
      dataset: job.dataset,
      flux: job.flux,
      method,
      anomaly,
    };
    const open = async () => go(`/job/${(await api.post("/jobs", { body })).id}`);
    return html`<button type="button" class="small" @click=${() => attempt(open)}>${label}</button>`;
  }
  const subject = [
    about.summary.Series,
    data.period && shortTimes(about)(data.period),
    count(data.increments, "increment"),
  ];
  const isSeasonal = isAnomaly || data.notes.some((note) => note.includes("seasonal"));
  const actions = [
    isSeasonal &&
      action(isAnomaly ? "Keep the trend and season" : "Model the anomaly", job.method, !isAnomaly),
    job.method !== "compare" && action("Compare all four models", "compare"),
    !data.step.startsWith("about") && action("Follow it through time", "moving_mixture"),
  ].filter(Boolean);
  return html`<section class="card stack">
    ${data.recommendation ? html`<h2 class="answer">${data.recommendation}</h2>` : html`<h2 class="answer">${data.model[0]}: ${data.description[0]}.</h2>`}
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

/** @param {ResultPage} page @param {Comparison} data @param {About} about */
function scores(page, data, { models }) {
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
  return html`<section class="card stack">
    <div class="page-head">
      <h2>Scores</h2>
      ${exportButton(page, () => [{ label: "The scores", table: "scores", query: {} }])}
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

/** @param {ResultPage} page */
export async function showComparison(page) {
  const data = await api.get("/jobs/{job_id}/comparison", {
    path: { job_id: page.job.id },
    signal: page.signal,
  });
  const about = /** @type {About} */ (page.result);
  const isHeldOut = data.observed_pdf[1][0] != null;
  // An address may name what this job lacks.
  const chosen = () => ({
    model: data.model.find((one) => one === page.get("model")),
    sample: isHeldOut && page.get("sample") === "held_out" ? "held_out" : null,
  });
  const model = () => chosen().model;
  const figureNamed = (/** @type {string} */ name) => about.figures.find((figure) => figure.name === name);
  /** Starts to load some figures. @param {string[]} names */
  function charts(...names) {
    const loaded = names
      .flatMap((name) => figureNamed(name) ?? [])
      .map(({ path, options }) =>
        loadFigure(page, path, options, () =>
          Object.fromEntries(Object.entries(chosen()).filter(([key]) => options.includes(key))),
        ),
      );
    return () => loaded.map((one) => panel(one, chart));
  }
  /** @param {unknown} content */
  const pairs = (content) => html`<div class="columns series-pairs">${content}</div>`;

  function runs() {
    const [paths, statistics] = [charts("paths"), charts("pdf", "acf")];
    const options = { in_sample: "In sample", held_out: "Held-out half" };
    return () =>
      html`${paths()}
      ${isHeldOut ? html`<div class="toolbar">${choiceControl(page, { key: "sample", label: "Compared with", options })}</div>` : nothing}
      ${pairs(statistics())}`;
  }
  function inside() {
    const figures = charts("potential", "kernel");
    return () => pairs(figures());
  }
  function residuals() {
    const figures = charts("residual-acf", "residual-variance", "noise-acf", "pawula");
    return () =>
      html`<p class="muted">
          Where a model is right, its innovations are uncorrelated and have a variance of 1 in every state.
        </p>
        ${pairs(figures())}`;
  }
  function passages() {
    const [density, times] = [charts("stationary-density"), passageCard(page, about.value_title)];
    return () => pairs([density(), times()]);
  }

  /** @type {[name: string, title: string, about: string, make: () => () => unknown, needs?: string][]} */
  const sections = [
    [
      "events",
      "Events and return levels",
      "How often, how long and how far it passes a threshold",
      () => events(page, model, Boolean(figureNamed("return-levels"))),
      "events",
    ],
    [
      "warning",
      "Early warning",
      "Whether its restoring rate or its noise has a trend",
      () => earlyWarning(page, model),
      "warning-rate",
    ],
    [
      "passages",
      "Passage times",
      "The mean wait from one value to another, and the long-run density",
      passages,
      "stationary-density",
    ],
    [
      "surrogates",
      "Surrogates",
      "Download synthetic runs, or the model itself",
      () => surrogateCard(page, data, about),
    ],
    ["runs", "Observed and simulated", "Paths, densities and autocorrelations", runs],
    ["inside", "Inside the models", "The potential and the memory kernel", inside],
    ["residuals", "Residual checks", "What each model leaves unexplained", residuals],
  ];
  const folds = sections
    .filter(([, , , , needs]) => !needs || figureNamed(needs))
    .map(([name, title, about, make]) => fold(page, { name, title, about }, make));
  const [equation, coefficients] = [equationCard(page, model), charts("drift", "diffusion")];
  const options = data.model.map((name) => [name, name]);
  const choice = () =>
    html`<div class="toolbar">
      ${choiceControl(page, { key: "model", label: "Answers and bands from", options, fallback: about.default_model })}
      <span class="muted end">Curves stop where the data does. km, mz and emr share one drift.</span>
    </div>`;
  return () =>
    html`${verdict(page, data, about)}${options.length > 1 ? choice() : nothing}${equation()}
    ${pairs(coefficients())}${scores(page, data, about)}${folds.map((drawn) => drawn())}`;
}
