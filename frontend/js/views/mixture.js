/** The moving separation of mixtures: drift, diffusion and the components through time. */

import { chart } from "../components/old/chart.js";
import { api, apiUrl } from "../lib/api.js";
import { count, place, withUnits } from "../lib/format.js";
import { html } from "../lib/html.js";

const MOST_POINTS = 4000;

/** @param {import("../lib/page.js").JobPage} page */
export default async function show({ job, root, signal }) {
  const [route, path] = /** @type {const} */ (["/jobs/{job_id}/moving-mixture", { job_id: job.id }]);
  const data = await api.get(route, { path, query: { max_points: MOST_POINTS }, signal });
  const x = withUnits("Time", data.units.time);
  /** @param {"value" | "drift" | "diffusion"} name @param {string} label @param {string} y */
  const single = (name, label, y) =>
    chart({
      label,
      x,
      y: withUnits(y, data.units[name]),
      height: 250,
      traces: [{ name: y, x: data.time, y: data[name], mode: "lines", line: { width: 1 } }],
    });
  /** @param {"weight" | "mean" | "sigma"} name @param {string} label @param {string} y */
  const byComponent = (name, label, y) =>
    chart({
      label,
      x,
      y: withUnits(y, data.units[name]),
      height: 250,
      traces: data.component.map((number, index) => ({
        name: `Component ${number}`,
        x: data.time,
        y: data[name].map((row) => row[index]),
        mode: "markers",
        marker: { size: 2.5 },
      })),
      layout: { legend: { itemsizing: "constant" } },
    });
  const subject = [
    `${data.anomaly === "true" ? "The anomaly of " : ""}${data.variable_long_name}`,
    data.lat != null && data.lon != null && ` at ${place(data.lat, data.lon)}`,
  ];
  const files = Object.entries({ CSV: "csv", NetCDF: "nc" }).map(
    ([label, format]) =>
      html`<a class="button small" href=${apiUrl(route, { path, query: { format } })} download>${label}</a>`,
  );
  root.append(
    html`<div class="page-head">
        <h2>Through time</h2>
        <div class="row">${files}</div>
      </div>
      <p class="muted">
        ${subject}. At each time a normal mixture is fitted to the ${count(data.window, "increment")} around
        it. Its mean and variance give a(t) and b(t), and its components, numbered from the narrowest, give
        the increments' shape.
      </p>
      ${single("value", "The series", data.variable)}
      <div class="columns">
        ${single("drift", "Drift", "a(t)")}${single("diffusion", "Diffusion", "b(t)")}
      </div>
      <h2>The components</h2>
      ${byComponent("sigma", "Standard deviations", "σ")}
      <div class="columns">
        ${byComponent("mean", "Means", "Mean increment")}${byComponent("weight", "Weights", "Weight")}
      </div>`,
  );
}
