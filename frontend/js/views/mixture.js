/** The moving separation of mixtures: drift, diffusion and the components through time. */

import { chart, loadFigure } from "../components/chart.js";
import { panel } from "../components/states.js";
import { count } from "../lib/format.js";
import { parametersOf } from "../lib/jobs.js";
import { html } from "../lib/lit.js";
import { exportButton } from "./maps/export.js";

/** @param {import("../lib/result.js").ResultPage} page */
export default function show(page) {
  const [value, drift, diffusion, sigma, mean, weight] = [
    "value",
    "drift",
    "diffusion",
    "sigma",
    "mean",
    "weight",
  ].map((name) => loadFigure(page, `/figures/moving-${name}`));
  const views = () => [{ label: "Every window", table: "moving-mixture", query: {} }];
  return () =>
    html`<div class="page-head">
        <h2>Through time</h2>
        ${exportButton(page, views)}
      </div>
      <p class="muted">
        ${page.result.summary.Series}. At each time a normal mixture is fitted to the
        ${count(parametersOf(page.job).window, "increment")} around it. Its mean and variance give a(t) and
        b(t), and its components, numbered from the narrowest, give the increments' shape.
      </p>
      ${panel(value, chart)}
      <div class="columns">${panel(drift, chart)}${panel(diffusion, chart)}</div>
      <h2>The components</h2>
      ${panel(sigma, chart)}
      <div class="columns">${panel(mean, chart)}${panel(weight, chart)}</div>`;
}
