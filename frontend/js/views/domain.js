/** The domain's maximum, minimum, mean and median through time, each with its trend. */

import { chart } from "../components/chart.js";
import { inputControl, selectControl } from "../components/controls.js";
import { parseBox } from "../components/map/geometry.js";
import { panel } from "../components/states.js";
import { table } from "../components/table.js";
import { api, apiUrl } from "../lib/api.js";
import { seriesColour } from "../lib/colours.js";
import { count, number, place, withUnits } from "../lib/format.js";
import { save } from "../lib/download.js";
import { html } from "../lib/html.js";

const STATISTICS = /** @type {const} */ (["maximum", "minimum", "mean", "median"]);
const MOST_POINTS = 6000;

/** @param {import("../lib/page.js").JobPage} page */
export default async function show(page) {
  const path = { job_id: page.job.id };
  const axes = await api.get("/jobs/{job_id}/axes", { path, signal: page.signal });
  const options = Object.fromEntries(axes.coefficients.map(({ name, label }) => [name, label]));

  const drawn = panel(page, ["coefficient", "start", "end", "box"], async (signal) => {
    const [coefficient, box] = [page.get("coefficient") ?? "drift", parseBox(page.get("box"))];
    const query = { coefficient, start: page.get("start"), end: page.get("end"), ...box };
    const data = await api.get("/jobs/{job_id}/domain", {
      path,
      query: { ...query, max_points: MOST_POINTS },
      signal,
    });
    /** @param {string} format */
    const download = (format) =>
      save(`domain.${format}`, apiUrl("/jobs/{job_id}/domain", { path, query: { ...query, format } }));
    const ends = [data.time[0], data.time.at(-1)];
    const charts = STATISTICS.map((name, index) => {
      const trend = data.trends[name];
      const line = { color: "var(--ink)", width: 2, dash: "dash" };
      return chart({
        label: `${data.labels[name]}: ${options[coefficient]}`,
        x: withUnits("Time", data.units.time),
        y: withUnits(data.labels[name], data.units[name]),
        height: 270,
        traces: [
          {
            name: data.labels[name],
            x: data.time,
            y: data[name],
            mode: "lines",
            line: { color: seriesColour(index), width: 1 },
          },
          ...(trend ? [{ name: "Trend", x: ends, y: [trend.first, trend.last], mode: "lines", line }] : []),
        ],
        layout: { showlegend: false },
        downloads: { CSV: () => download("csv"), NetCDF: () => download("nc") },
      });
    });
    const slopeUnits = Object.values(data.trends).find(Boolean)?.units;
    return html`${
        box &&
        html`<p class="note">
          Within the box from ${place(box.south, box.west)} to ${place(box.north, box.east)}.
          <button type="button" class="quiet small" onclick=${() => page.set({ box: null })}>
            Use the whole domain
          </button>
        </p>`
      }
      <div class="columns">${charts.slice(0, 2)}</div>
      <div class="columns">${charts.slice(2)}</div>
      <section class="card">
        <h2>Trends over ${count(data.total_points, "step")}</h2>
        ${table({
          label: "Trends",
          columns: ["Statistic", withUnits("Trend", slopeUnits), "Standard error", "The line runs from"],
          rows: STATISTICS.map((name) => {
            const trend = data.trends[name];
            return [
              data.labels[name],
              trend?.slope,
              trend?.standard_error,
              trend && `${number(trend.first)} to ${number(trend.last)}`,
            ];
          }),
        })}
        <p class="muted">
          Least squares, with the seasonal cycle removed from two years of data on. The standard error allows
          for the correlation of one step with the next; slower swings make the real uncertainty larger.
        </p>
      </section>`;
  });

  page.root.append(
    html`<div class="toolbar">
        ${selectControl(page, { key: "coefficient", label: "Show", options })}
        ${inputControl(page, { key: "start", label: "From", placeholder: axes.time[0], size: 12 })}
        ${inputControl(page, { key: "end", label: "To", placeholder: axes.time.at(-1), size: 12 })}
      </div>
      ${drawn}`,
  );
}
