/** Two variables together: maps of their noise and drift, beside the plane of their values. */

import { chart } from "../components/old/chart.js";
import { selectControl } from "../components/old/controls.js";
import { linkedMap } from "../components/map/linked.js";
import { panel } from "../components/old/panel.js";
import { timeControl } from "../components/time-control.js";
import { api, apiUrl, getBinary } from "../lib/api.js";
import { geography } from "../lib/geography.js";
import { element, html } from "../lib/html.js";
import { phasePlane } from "./joint/phase-plane.js";
import { pointNote } from "./maps/point.js";

/** @type {Record<string, string>} */
const MEANINGS = {
  noise_correlation: "How closely the two variables' random kicks go together, from −1 to 1.",
  noise_direction:
    "The direction of the strongest kicks, in the variables' own units: 0° moves only the first, ±90° only the second.",
  noise_covariance: "The off-diagonal term of the diffusion matrix.",
  drift: "The expected change, given the values of both variables.",
  diffusion: "The size of the random kicks, given the values of both variables.",
};

/** @param {import("../lib/page.js").JobPage} page */
export default async function show(page) {
  const path = { job_id: page.job.id };
  const [axes, ground] = await Promise.all([
    api.get("/jobs/{job_id}/joint", { path, signal: page.signal }),
    geography(page),
  ]);
  const times = axes.time.slice(0, -1);
  const control = timeControl(page, times);
  const map = linkedMap(page, { height: 500 });
  const plane = chart({ label: "Phase plane", traces: [], height: 480 });
  const meaning = element`<p class="muted"></p>`;
  const legend = element`<p class="muted">Shading shows where the values lie. Arrows are the drift and ellipses the
    noise, each scaled to fit.</p>`;

  /** @param {AbortSignal} signal */
  async function drawMap(signal) {
    const { name, label, units } =
      axes.quantities.find(({ name }) => name === page.get("quantity")) ?? axes.quantities[0];
    const when =
      page.get("period") === "mean"
        ? { statistic: /** @type {const} */ ("mean") }
        : { time: times[control.index] };
    const [frame, { low, high, scale }] = await Promise.all([
      getBinary("/jobs/{job_id}/joint/map", { path, query: { quantity: name, ...when }, signal }),
      api.get("/jobs/{job_id}/joint/limits", { path, query: { quantity: name }, signal }),
    ]);
    meaning.textContent = MEANINGS[name] ?? MEANINGS[name.split("_")[0]];
    const limits = "time" in when ? /** @type {[number, number]} */ ([low, high]) : null;
    return [
      map.show({ ...frame, ...ground, title: label, subtitle: frame.when, units, scale, limits }),
      meaning,
    ];
  }

  /** @param {AbortSignal} signal */
  async function drawPlane(signal) {
    const query = { time: times[control.index] };
    plane.update(phasePlane(await api.get("/jobs/{job_id}/joint/phase-plane", { path, query, signal })));
    return [plane, legend];
  }

  const options = Object.fromEntries(axes.quantities.map(({ name, label }) => [name, label]));
  const periods = { time: "One step", mean: "Whole-period mean" };
  page.root.append(
    html`<div class="toolbar">
        ${selectControl(page, { key: "quantity", label: "Show", options })}
        ${selectControl(page, { key: "period", label: "Period", options: periods })}${control}
        <a class="button end" href=${apiUrl("/jobs/{job_id}/joint/export.nc", { path })} download
          >All maps as NetCDF</a
        >
      </div>
      <div class="columns">
        <section class="card stack">
          ${panel(page, ["quantity", "period", "time"], drawMap)}${pointNote(page)}
        </section>
        <section class="card">${panel(page, ["time"], drawPlane)}</section>
      </div>`,
  );
}
