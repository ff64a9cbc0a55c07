/** The field with one dimension averaged away: a Hovmöller plot, and the zonal mean at one time. */

import { chart, loadFigure } from "../components/chart.js";
import { choiceControl } from "../components/controls.js";
import { parseBox } from "../components/map/geometry.js";
import { panel } from "../components/states.js";
import { html } from "../lib/lit.js";
import { LIMIT_KEYS, limitControls, quantity, quantityControls, quantityKeys } from "./maps/controls.js";
import { exportButton, saveView } from "./maps/export.js";
import { boundControls, bounds, PERIOD_KEYS, periodControls } from "./maps/period.js";
import { boxControl } from "./maps/point.js";

const MOST_TIMES = 800;

/** @param {import("../lib/result.js").ResultPage} page */
export default function show(page) {
  const period = periodControls(page);
  const shared = () => ({ ...quantity(page), ...parseBox(page.get("box")) });
  const keys = [...quantityKeys(page), "box"];
  const along = () => (page.get("along") === "lon" ? "lon" : "lat");
  const picture = () => ({
    label: "The Hovmöller plot",
    table: "hovmoller",
    query: { ...shared(), ...bounds(page), along: along(), max_points: MOST_TIMES },
  });
  const mean = () => ({ label: "The zonal mean", table: "zonal", query: { ...shared(), ...period.query() } });
  const folder = `${page.result.path}/figures`;
  const hovmoller = loadFigure(
    page,
    `${folder}/hovmoller`,
    [...keys, ...LIMIT_KEYS, "along", "start", "end"],
    () => ({
      ...picture().query,
      low: page.number("min"),
      high: page.number("max"),
    }),
  );
  const zonal = loadFigure(page, `${folder}/zonal`, [...keys, ...PERIOD_KEYS], () => mean().query);
  const downloads = { CSV: () => saveView(page, picture(), "csv") };
  return () =>
    html`<div class="toolbar">
        ${quantityControls(page)}${boundControls(page)} ${boxControl(page, "Within a box")}
        ${exportButton(page, () => [picture(), mean()])}
      </div>
      <div class="columns">
        <section class="card stack" aria-label="Hovmöller plot">
          <div class="toolbar">
            ${choiceControl(page, { key: "along", label: "Time against", options: { lat: "Latitude", lon: "Longitude" } })}
            ${limitControls(page, hovmoller.value?.layout.meta.limits)}
          </div>
          ${panel(hovmoller, (figure) => chart(figure, { downloads, note: false }))}
        </section>
        <section class="card stack" aria-label="Zonal mean">
          <div class="toolbar">${period.choice()}</div>
          ${period.player()}${panel(zonal, chart)}
        </section>
      </div>`;
}
