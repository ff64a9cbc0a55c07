/** a(x) and b(x) at one time, over the cloud of increments, with the number of increments in each state. */

import { chart } from "../../components/old/chart.js";
import { panel } from "../../components/old/panel.js";
import { empty } from "../../components/states.js";
import { api } from "../../lib/api.js";
import { count, withUnits } from "../../lib/format.js";
import { element } from "../../lib/html.js";

const CLOUD_POINTS = 2000;
const MOST_MARKED_STATES = 60;

const ROUNDED =
  " This method first rounds values to their state's midpoint, so wide outer states can stray from the dots.";

const PARTS = /** @type {const} */ ([
  { name: "drift", title: "Drift a(x)", cloud: "rate", dots: "Increment ÷ step" },
  { name: "diffusion", title: "Diffusion b(x)", cloud: "spread", dots: "|Residual| ÷ √step" },
]);

/** @param {import("../model.js").Model} model */
export function curvesPanel({ page, path, time }) {
  const charts = PARTS.map(({ title }) => chart({ label: title, traces: [], height: 400 }));
  const note = element`<p class="muted"></p>`;
  const content = [element`<div class="columns">${charts}</div>`, note];
  const shape = page.job.method === "piecewise_linear" ? "linear" : "hvh";

  return panel(page, ["time"], async (signal) => {
    const query = { time: time() };
    const [curves, cloud] = await Promise.all([
      api.get("/jobs/{job_id}/curves", { path, query, signal }),
      api.get("/jobs/{job_id}/increments", { path, query: { ...query, max_points: CLOUD_POINTS }, signal }),
    ]);
    if (!curves.x.length) return empty("No increment was seen at this time", "Choose another time.");
    PARTS.forEach((part, index) =>
      charts[index].update({
        label: `${part.title}, ${curves.when}`,
        x: withUnits(curves.labels.x, curves.units.x),
        y: withUnits(curves.labels[part.name], curves.units[part.name]),
        traces: [
          {
            name: part.dots,
            x: cloud.x,
            y: cloud[part.cloud],
            mode: "markers",
            marker: { size: 3.5, color: "var(--muted)", opacity: 0.35 },
            hoverinfo: "skip",
          },
          {
            name: part.title,
            x: curves.x,
            y: curves[part.name],
            customdata: curves.count,
            mode: curves.x.length > MOST_MARKED_STATES ? "lines" : "lines+markers",
            line: { shape, width: 2, color: `var(--series-${index + 1})` },
            marker: { size: 5 },
            hovertemplate: "%{y:.4~g} at x = %{x:.4~g}<br>%{customdata:,} increments<extra></extra>",
          },
          {
            name: "Increments in the state",
            x: curves.x,
            y: curves.count,
            yaxis: "y2",
            mode: "markers",
            marker: { size: 4, color: "var(--series-3)" },
            showlegend: false,
            hovertemplate: "%{y:,} increments at x = %{x:.4~g}<extra></extra>",
          },
        ],
        layout: {
          xaxis: { anchor: "y2" },
          yaxis: { domain: [0.24, 1] },
          yaxis2: { domain: [0, 0.16], title: { text: "Count" }, rangemode: "tozero", nticks: 3 },
        },
      }),
    );
    const shown = cloud.x.length < cloud.total_points ? `a sample of ${count(cloud.x.length)} of` : "all";
    note.textContent =
      `The dots are ${shown} the ${count(cloud.total_points, "increment")} in this time's window. ` +
      "The drift is their mean, and the diffusion the root mean square of what is left." +
      (page.job.method === "nonparametric" ? ROUNDED : "");
    return content;
  });
}
