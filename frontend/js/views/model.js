/** Inside the model: the coefficients against the state, and the increments that they were estimated from. */

import { selection } from "../components/map/linked.js";
import { timeControl } from "../components/time-control.js";
import { html } from "../lib/html.js";
import { exportButton } from "./maps/export.js";
import { openField } from "./maps/field-page.js";
import { curvesPanel } from "./model/curves.js";
import { mixtureSection } from "./model/mixture.js";
import { statesPanel, transitionsPanel } from "./model/pictures.js";

/**
 * What every panel here is given. `time()` is the chosen time's label.
 * @typedef {{ page: import("./maps/field-page.js").FieldPage, path: { job_id: string }, time: () => string }} Model
 */

/** The views on this page, for export. @param {Model} model @returns {(import("./maps/export.js").Export | null)[]} */
function viewsOf({ page, time }) {
  const [job, query, { point }] = [page.job.id, { time: time() }, selection(page)];
  const hasMixture = page.job.method === "semiparametric" && (point || !page.dataset.is_grid);
  return [
    { label: "The curves", job, route: "curves", query },
    { label: "The sample of increments", job, route: "increments", query },
    { label: "Time by state", job, route: "states", query: { coefficient: page.get("picture") } },
    { label: "The transition matrix", job, route: "transitions", query },
    hasMixture
      ? { label: "The cell's mixture", job, route: "components", query: { ...query, ...point } }
      : null,
  ];
}

/** @param {import("../lib/page.js").JobPage} bare */
export default async function show(bare) {
  const page = await openField(bare);
  const path = { job_id: page.job.id };
  const times = page.axes.time.slice(0, -1);
  const control = timeControl(page, times);
  const model = { page, path, time: () => times[control.index] };
  page.root.append(
    html`<div class="toolbar">${control}${exportButton(page, () => viewsOf(model))}</div>
      ${curvesPanel(model)}
      <div class="columns">${statesPanel(model)}${transitionsPanel(model)}</div>
      ${mixtureSection(model)}`,
  );
}
