/** Inside the model: the coefficients against the state, and the increments that they were estimated from. */

import { selection } from "../components/map/linked.js";
import { timeControl } from "../components/time-control.js";
import { html } from "../lib/lit.js";
import { exportButton } from "./maps/export.js";
import { curvesPanel } from "./model/curves.js";
import { mixtureSection } from "./model/mixture.js";
import { statesPanel, transitionsPanel } from "./model/pictures.js";

/**
 * What every panel here is given. `time()` is the chosen time's label.
 * @typedef {{ page: import("../lib/result.js").ResultPage, path: { job_id: string }, time: () => string }} Model
 */

/** The views on this page, for export. @param {Model} model @returns {(import("./maps/export.js").Export | null)[]} */
function viewsOf({ page, time }) {
  const [query, { point }] = [{ time: time() }, selection(page)];
  const hasMixture = page.job.method === "semiparametric" && (point || !page.dataset.is_grid);
  return [
    { label: "The curves", table: "curves", query },
    { label: "The sample of increments", table: "increments", query },
    { label: "Time by state", table: "states", query: { coefficient: page.get("picture") } },
    { label: "The transition matrix", table: "transitions", query },
    hasMixture ? { label: "The cell's mixture", table: "components", query: { ...query, ...point } } : null,
  ];
}

/** @param {import("../lib/page.js").ResultPage} page */
export default function show(page) {
  const path = { job_id: page.job.id };
  const times = page.result.time.slice(0, -1);
  const control = timeControl(page, times);
  const model = { page, path, time: () => times[control.index()] };
  const [curves, states, transitions, mixture] = [
    curvesPanel(model),
    statesPanel(model),
    transitionsPanel(model),
    mixtureSection(model),
  ];
  return () =>
    html`<div class="toolbar">${control.view()}${exportButton(page, () => viewsOf(model))}</div>
      ${curves}
      <div class="columns">${states}${transitions}</div>
      ${mixture()}`;
}
