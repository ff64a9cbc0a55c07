/** Inside the model: the coefficients against the state, and the increments that they were estimated from. */

import { timeControl } from "../components/time-control.js";
import { api } from "../lib/api.js";
import { html } from "../lib/html.js";
import { curvesPanel } from "./model/curves.js";
import { mixtureSection } from "./model/mixture.js";
import { statesPanel, transitionsPanel } from "./model/pictures.js";

/**
 * What every panel here is given. `time()` is the chosen time's label.
 * @typedef {{ page: import("../lib/page.js").JobPage, path: { job_id: string }, time: () => string }} Model
 */

/** @param {import("../lib/page.js").JobPage} page */
export default async function show(page) {
  const path = { job_id: page.job.id };
  const axes = await api.get("/jobs/{job_id}/axes", { path, signal: page.signal });
  const times = axes.time.slice(0, -1);
  const control = timeControl(page, times);
  const model = { page, path, time: () => times[control.index] };
  page.root.append(
    html`${control} ${curvesPanel(model)}
      <div class="columns">${statesPanel(model)}${transitionsPanel(model)}</div>
      ${await mixtureSection(model)}`,
  );
}
