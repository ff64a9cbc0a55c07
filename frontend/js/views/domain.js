/** The domain's maximum, minimum, mean and median through time, each with its trend. */

import { chart } from "../components/old/chart.js";
import { parseBox } from "../components/map/geometry.js";
import { panel } from "../components/old/panel.js";
import { table } from "../components/table.js";
import { api } from "../lib/api.js";
import { seriesColour } from "../lib/colours.js";
import { count, place, sentence, withUnits } from "../lib/format.js";
import { html } from "../lib/html.js";
import { html as lit } from "../lib/lit.js";
import { exportButton, saveView } from "./maps/export.js";
import { chosenQuantity, quantity, quantityControls, quantityKeys } from "./maps/controls.js";
import { boundControls, bounds } from "./maps/period.js";

const STATISTICS = /** @type {const} */ (["maximum", "minimum", "mean", "median"]);
const MOST_POINTS = 6000;

/** @param {import("../lib/page.js").ResultPage} page */
export default function show(page) {
  const path = { job_id: page.job.id };
  /** @returns {import("./maps/export.js").Export} */
  const chosen = () => ({
    label: "The domain statistics",
    table: "domain",
    query: {
      ...quantity(page),
      ...bounds(page),
      ...parseBox(page.get("box")),
    },
  });

  const drawn = panel(page, [...quantityKeys(page), "start", "end", "box"], async (signal) => {
    const [view, box] = [chosen(), parseBox(page.get("box"))];
    const { query } = view;
    const data = await api.get("/jobs/{job_id}/domain", {
      path,
      query: { ...query, max_points: MOST_POINTS },
      signal,
    });
    const ends = [data.time[0], data.time.at(-1)];
    const charts = STATISTICS.map((name, index) => {
      const trend = data.trends[name];
      const line = { color: "var(--ink)", width: 2, dash: "dash" };
      return chart({
        label: `${data.labels[name]}: ${chosenQuantity(page).label}`,
        x: withUnits("Time", data.units.time),
        y: withUnits(sentence(name), data.units[name]),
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
        downloads: { CSV: () => saveView(page, view, "csv") },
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
      <section class="card stack">
        <h2>Trends over ${count(data.total_points, "step")}</h2>
        ${table({
          label: "Trends",
          columns: [
            "Statistic",
            withUnits("Trend", slopeUnits),
            "Standard error",
            "Line at the start",
            "Line at the end",
          ],
          rows: STATISTICS.map((name) => {
            const trend = data.trends[name];
            return [data.labels[name], trend?.slope, trend?.standard_error, trend?.first, trend?.last];
          }),
        })}
        <p class="muted">
          Least squares, with the seasonal cycle removed from two years of data on. The standard error allows
          for the correlation of one step with the next; slower swings make the real uncertainty larger.
        </p>
      </section>`;
  });

  return () => lit`<div class="toolbar">
        ${quantityControls(page)} ${boundControls(page)} ${exportButton(page, () => [chosen()])}
      </div>
      ${drawn}`;
}
