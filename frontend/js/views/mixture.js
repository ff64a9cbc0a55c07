/** The moving separation of mixtures: drift, diffusion and the components through time. */

import { chart, loadFigure } from "../components/chart.js";
import { panel } from "../components/states.js";
import { api, apiUrl } from "../lib/api.js";
import { count } from "../lib/format.js";
import { parametersOf } from "../lib/jobs.js";
import { html } from "../lib/lit.js";

/** @param {import("../lib/page.js").JobPage} page */
export default async function show(page) {
  const path = { job_id: page.job.id };
  const [value, drift, diffusion, sigma, mean, weight] = [
    "value",
    "drift",
    "diffusion",
    "sigma",
    "mean",
    "weight",
  ].map((name) => loadFigure(page, `/figures/moving-${name}`));
  const { summary } = await api.get("/jobs/{job_id}/result", { path, signal: page.signal });
  const files = Object.entries({ CSV: "csv", NetCDF: "nc" }).map(([label, format]) => {
    const file = apiUrl("/jobs/{job_id}/moving-mixture", { path, query: { format } });
    return html`<a class="button small" href=${file} download>${label}</a>`;
  });
  return () =>
    html`<div class="page-head">
        <h2>Through time</h2>
        <div class="row">${files}</div>
      </div>
      <p class="muted">
        ${summary.Series}. At each time a normal mixture is fitted to the
        ${count(parametersOf(page.job).window, "increment")} around it. Its mean and variance give a(t) and
        b(t), and its components, numbered from the narrowest, give the increments' shape.
      </p>
      ${panel(value, chart)}
      <div class="columns">${panel(drift, chart)}${panel(diffusion, chart)}</div>
      <h2>The components</h2>
      ${panel(sigma, chart)}
      <div class="columns">${panel(mean, chart)}${panel(weight, chart)}</div>`;
}
