/** The domain's maximum, minimum, mean and median through time, each with its trend. */

import { chart, getFigure } from "../components/chart.js";
import { parseBox } from "../components/map/geometry.js";
import { panel } from "../components/states.js";
import { table } from "../components/table.js";
import { count, place, withUnits } from "../lib/format.js";
import { html, nothing } from "../lib/lit.js";
import { quantity, quantityControls, quantityKeys } from "./maps/controls.js";
import { exportButton, saveView } from "./maps/export.js";
import { boundControls, bounds } from "./maps/period.js";

const MEASURES = ["maximum", "minimum", "mean", "median"];

/** @param {Record<string, any>[]} found What each figure says of its trend. */
const trends = (found) =>
  html`<section class="card stack">
    <h2>Trends over ${count(found[0].steps, "step")}</h2>
    ${table({
      label: "Trends",
      columns: [
        "Statistic",
        withUnits("Trend", found.find(({ trend }) => trend)?.trend.units),
        "Standard error",
        "Line at the start",
        "Line at the end",
      ],
      rows: found.map(({ measure, trend }) => [
        measure,
        trend?.slope,
        trend?.standard_error,
        trend?.first,
        trend?.last,
      ]),
    })}
    <p class="muted">
      Least squares, with the seasonal cycle removed from two years of data on. The standard error allows for
      the correlation of one step with the next; slower swings make the real uncertainty larger. A fitted
      coefficient has none, because a fit is smooth whatever the data does: stipple its trend map to test it.
    </p>
  </section>`;

/** @param {import("../lib/page.js").Page} page */
function boxNote(page) {
  const box = parseBox(page.get("box"));
  if (!box) return nothing;
  return html`<p class="note">
    Within the box from ${place(box.south, box.west)} to ${place(box.north, box.east)}.
    <button type="button" class="quiet small" @click=${() => page.set({ box: null })}>
      Use the whole domain
    </button>
  </p>`;
}

/** @param {import("../lib/result.js").ResultPage} page */
export default function show(page) {
  const chosen = () => ({
    label: "The domain statistics",
    table: "domain",
    query: { ...quantity(page), ...bounds(page), ...parseBox(page.get("box")) },
  });
  const loaded = page.load([...quantityKeys(page), "start", "end", "box"], async (signal) => {
    const [view, path] = [chosen(), `${page.result.path}/figures/domain`];
    const figures = MEASURES.map((measure) =>
      getFigure(page.job.id, path, { ...view.query, measure }, signal),
    );
    return { figures: await Promise.all(figures), downloads: { CSV: () => saveView(page, view, "csv") } };
  });
  return () =>
    html`<div class="toolbar">
        ${quantityControls(page)}${boundControls(page)}${exportButton(page, () => [chosen()])}
      </div>
      ${boxNote(page)}
      ${panel(loaded, ({ figures, downloads }) => {
        const charts = figures.map((figure) => chart(figure, { downloads }));
        return html`<div class="columns">${charts.slice(0, 2)}</div>
          <div class="columns">${charts.slice(2)}</div>
          ${trends(figures.map(({ layout }) => layout.meta))}`;
      })}`;
}
