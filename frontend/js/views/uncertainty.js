/** How sure one time's coefficients are: a band around each curve, and where on the map it is wide. */

import { chart } from "../components/chart.js";
import { selectControl } from "../components/controls.js";
import { linkedMap } from "../components/map/linked.js";
import { panel } from "../components/states.js";
import { timeControl } from "../components/time-control.js";
import { getBinary } from "../lib/api.js";
import { shortTimes } from "../lib/format.js";
import { html, nothing } from "../lib/lit.js";
import { href } from "../lib/router.js";
import { cellOfCurves, pointControls, pointNote } from "./maps/point.js";
import { COEFFICIENTS, getPair } from "./model/coefficients.js";

/** @typedef {import("../lib/result.js").ResultPage} ResultPage */

const LEVELS = [90, 50, 80, 95, 99].map((level) => [`${level / 100}`, `${level}%`]);

/**
 * @param {ResultPage} page @param {{ time: string, level: number, coefficient: "drift" | "diffusion" }} query
 * @param {AbortSignal} signal @returns {Promise<import("../components/map.js").Frame>}
 */
async function margins(page, query, signal) {
  const map = await getBinary("/jobs/{job_id}/margins", { path: { job_id: page.job.id }, query, signal });
  const words = {
    title: map.labels.values,
    subtitle: shortTimes(page.result)(map.when),
    units: map.units.values,
  };
  return { ...map, ...page.ground, ...words, scale: "sequential", limits: [map.low, map.high] };
}

/** @param {ResultPage} page */
export default function show(page) {
  const onGrid = page.dataset.is_grid;
  const times = page.result.time.slice(0, -1);
  const control = timeControl(page, times);
  const loaded = page.load(
    ["time", "level", ...(page.result.typical_cell ? ["lat", "lon"] : [])],
    (signal) => {
      const query = { time: times[control.index()], level: page.number("level") ?? 0.9 };
      const maps = onGrid
        ? COEFFICIENTS.map((coefficient) => margins(page, { ...query, coefficient }, signal))
        : [];
      return Promise.all([
        getPair(page.job, "intervals", { ...query, ...cellOfCurves(page) }, signal),
        ...maps,
      ]);
    },
  );

  /** @param {NonNullable<typeof loaded.value>} answer */
  function draw([figures, ...maps]) {
    if (!figures[0].data.length) return chart(figures[0]);
    const cards = figures.map(
      (figure, n) =>
        html`<section class="card stack">
          ${chart(figure, { note: false })}${maps[n] && linkedMap(page, maps[n], { height: 420 })}
        </section>`,
    );
    return html`<p class="muted">${figures[0].layout.meta.note}</p>
      <div class="columns">${cards}</div>
      ${onGrid ? pointNote(page) : nothing}`;
  }

  const stippled = href(`/job/${page.job.id}/explore`, { period: "mean", stipple: true });
  return () =>
    html`<div class="toolbar">
        ${selectControl(page, { key: "level", label: "Level", options: LEVELS })}${control.view()}
        ${page.result.typical_cell ? pointControls(page, cellOfCurves(page)) : nothing}
        ${onGrid ? html`<a class="button end" href=${stippled}>Stipple averages and trends</a>` : nothing}
      </div>
      ${panel(loaded, draw)}`;
}
