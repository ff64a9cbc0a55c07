/** How sure one time's coefficients are: a band around each curve, and where on the map it is wide. */

import { chart } from "../components/old/chart.js";
import { selectControl } from "../components/controls.js";
import { linkedMap } from "../components/map/linked.js";
import { empty, panel } from "../components/states.js";
import { timeControl } from "../components/time-control.js";
import { api, getBinary } from "../lib/api.js";
import { count, withUnits } from "../lib/format.js";
import { robustLimits } from "../lib/colours.js";
import { html, nothing } from "../lib/lit.js";
import { href } from "../lib/router.js";
import { pointNote } from "./maps/point.js";

/** @typedef {import("../lib/api.js").Schemas["Intervals"]} Intervals */

const PARTS = /** @type {const} */ ([
  { name: "drift", title: "Drift a(x)" },
  { name: "diffusion", title: "Diffusion b(x)" },
]);
const LEVELS = [90, 50, 80, 95, 99].map((level) => [`${level / 100}`, `${level}%`]);

/** @param {Intervals} found @param {"drift" | "diffusion"} name @param {string} shape */
function bandChart(found, name, shape) {
  const { x } = found;
  const edge = { x, mode: "lines", line: { width: 0, shape }, hoverinfo: "skip" };
  return {
    x: withUnits(found.labels.x, found.units.x),
    y: withUnits(name === "drift" ? "Drift a" : "Diffusion b", found.units[name]),
    traces: [
      { ...edge, name: "Lower end", y: found[`${name}_lower`], showlegend: false },
      {
        ...edge,
        name: `${Math.round(100 * found.level)}% interval`,
        y: found[`${name}_upper`],
        fill: "tonexty",
        fillcolor: "var(--band)",
      },
      {
        x,
        y: found[name],
        name: "Estimate",
        mode: "lines",
        line: { shape, width: 2, color: "var(--series-1)" },
      },
    ],
    layout: { yaxis: { range: inSight(found, name) } },
  };
}

/** A range that shows the estimate; a band may be far wider where few values lie. @param {Intervals} found @param {"drift" | "diffusion"} name */
function inSight(found, name) {
  /** @param {(number | null)[]} values */
  const sorted = (values) => values.filter((value) => value !== null).sort((a, b) => a - b);
  const [lower, upper] = [sorted(found[`${name}_lower`]), sorted(found[`${name}_upper`])];
  const skipped = Math.floor(lower.length / 12);
  const shown = sorted([...found[name], lower[skipped] ?? null, upper.at(-1 - skipped) ?? null]);
  const [low, high] = [shown[0], shown[shown.length - 1]];
  return [name === "drift" ? low - (high - low) / 8 : 0, high + (high - low) / 8];
}

/** Half the interval's width at each value of a map. @param {Intervals} found @param {"drift" | "diffusion"} name @param {Float32Array} values */
function margins(found, name, values) {
  const { x } = found;
  const half = x.map((_, k) => ((found[`${name}_upper`][k] ?? NaN) - (found[`${name}_lower`][k] ?? NaN)) / 2);
  return values.map((value) => {
    let [low, high] = [0, x.length - 1];
    while (high - low > 1) {
      const middle = (low + high) >> 1;
      if (x[middle] <= value) low = middle;
      else high = middle;
    }
    const share = Math.min(1, Math.max(0, (value - x[low]) / (x[high] - x[low] || 1)));
    return half[low] + share * (half[high] - half[low]);
  });
}

/** @param {import("../lib/result.js").ResultPage} page */
export default function show(page) {
  const path = { job_id: page.job.id };
  const onGrid = Boolean(page.dataset.is_grid);
  const times = page.result.time.slice(0, -1);
  const control = timeControl(page, times);
  const shape = page.job.method === "piecewise_linear" ? "linear" : "hvh";
  const charts = PARTS.map(({ title }) => chart({ label: title, traces: [], height: 340 }));

  /** @param {AbortSignal} signal */
  async function draw(signal) {
    const [time, level] = [times[control.index()], page.number("level") ?? 0.9];
    const [found, frame] = await Promise.all([
      api.get("/jobs/{job_id}/intervals", { path, query: { time, level }, signal }),
      onGrid
        ? getBinary("/jobs/{job_id}/map", { path, query: { coefficient: "value", time }, signal })
        : null,
    ]);
    if (found.drift_lower.every((end) => end === null)) {
      return () =>
        empty(
          "Too few independent samples for an interval",
          "This time's window holds fewer than three independent blocks. Run the job with a longer window.",
        );
    }
    const maps = PARTS.map(({ name, title }, n) => {
      const label = `${title}, ${found.when}`;
      charts[n].update({ label, ...bandChart(found, name, shape) });
      if (!frame) return;
      const spec = { title: `Margin of the ${name} (±)`, subtitle: found.when, units: found.units[name] };
      const values = margins(found, name, frame.values);
      const scale = /** @type {const} */ ("sequential");
      return { ...frame, ...page.ground, ...spec, values, scale, limits: robustLimits(values, scale) };
    });
    const note =
      `A full window holds ${count(found.increments_per_window, "increment")}, which are worth about ` +
      `${count(found.effective_sample_size)} independent ones. The bands come from refitting without each ` +
      "block of them. They cover sampling error, not what the method blurs or pools.";
    return () =>
      html`<p class="muted">${note}</p>
        <div class="columns">
          ${maps.map((map, n) => html`<section class="card stack">${charts[n]}${map && linkedMap(page, map, { height: 420 })}</section>`)}
        </div>
        ${onGrid ? pointNote(page) : nothing}`;
  }

  const stippled = href(`/job/${page.job.id}/explore`, { period: "mean", stipple: true });
  const loaded = page.load(["time", "level"], draw);
  return () =>
    html`<div class="toolbar">
        ${selectControl(page, { key: "level", label: "Level", options: LEVELS })}${control.view()}
        ${onGrid ? html`<a class="button end" href=${stippled}>Stipple averages and trends</a>` : nothing}
      </div>
      ${panel(loaded, (drawn) => drawn())}`;
}
