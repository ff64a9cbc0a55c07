/** The field with one dimension averaged away: a Hovmöller plot, and the zonal mean at one time. */

import { chart } from "../components/old/chart.js";
import { choiceControl } from "../components/controls.js";
import { parseBox } from "../components/map/geometry.js";
import { panel } from "../components/old/panel.js";
import { api, getBinary } from "../lib/api.js";
import { colorscale, robustLimits } from "../lib/colours.js";
import { units, withUnits } from "../lib/format.js";
import { html, redraw } from "../lib/lit.js";
import { exportButton, saveView } from "./maps/export.js";
import {
  chosenQuantity,
  colourLimits,
  LIMIT_KEYS,
  limitControls,
  quantity,
  quantityKeys,
  quantityControls,
} from "./maps/controls.js";
import { boundControls, bounds, PERIOD_KEYS, periodControls } from "./maps/period.js";
import { boxControl } from "./maps/point.js";

/**
 * @typedef {import("../lib/result.js").ResultPage} ResultPage
 * @typedef {import("./maps/export.js").Export} Export
 */

const AXIS_TITLES = { lat: "Latitude (°N)", lon: "Longitude (°E)" };
const MOST_TIMES = 800;
const HEIGHT = 440;

/** @param {ResultPage} page */
function hovmollerQuery(page) {
  const along = page.get("along") === "lon" ? /** @type {const} */ ("lon") : /** @type {const} */ ("lat");
  return { ...quantity(page), ...bounds(page), ...parseBox(page.get("box")), along, max_points: MOST_TIMES };
}

/** @param {ResultPage} page @param {(limits: number[]) => void} onLimits @param {() => Export} view */
function hovmoller(page, onLimits, view) {
  const drawing = chart({
    label: "Hovmöller plot",
    traces: [],
    height: HEIGHT,
    downloads: { CSV: () => saveView(page, view(), "csv") },
  });
  return panel(
    page,
    [...quantityKeys(page), ...LIMIT_KEYS, "along", "box", "start", "end"],
    async (signal) => {
      const query = hovmollerQuery(page);
      const section = await getBinary("/jobs/{job_id}/hovmoller", {
        path: { job_id: page.job.id },
        query,
        signal,
      });
      const { time, values } = section;
      const y = section[query.along] ?? [];
      const scale = chosenQuantity(page).scale ?? "sequential";
      const robust = robustLimits(values, scale);
      const [zmin, zmax] = colourLimits(page, robust);
      onLimits(robust);
      const runs = section.steps_per_row > 1 ? ` and over ${section.steps_per_row} steps` : "";
      const trace = {
        type: "heatmap",
        x: page.result.calendar ? time : time.map(Number),
        y,
        z: y.map((_, place) => Float32Array.from(time, (_, step) => values[step * y.length + place])),
        zmin,
        zmax,
        colorscale: colorscale(scale),
        colorbar: { title: { text: units(section.units.values) } },
        hoverongaps: false,
        hovertemplate: "%{x}, %{y}°: %{z:.4~g}<extra></extra>",
      };
      drawing.update({
        label: `${chosenQuantity(page).label}, mean over ${query.along === "lat" ? "longitude" : "latitude"}${runs}`,
        traces: [trace],
        x: page.result.calendar ? "" : withUnits("Time", section.units.time),
        y: AXIS_TITLES[query.along],
      });
      return drawing;
    },
  );
}

/** @param {ResultPage} page @param {() => import("../lib/router.js").Params} query */
function zonalMean(page, query) {
  const drawing = chart({ label: "Zonal mean", traces: [], height: HEIGHT - 42, y: AXIS_TITLES.lat });
  return panel(page, [...quantityKeys(page), ...PERIOD_KEYS, "box"], async (signal) => {
    const mean = await api.get("/jobs/{job_id}/zonal", {
      path: { job_id: page.job.id },
      query: query(),
      signal,
    });
    const name = chosenQuantity(page).label;
    const mode = mean.lat.length > 20 ? "lines" : "lines+markers";
    drawing.update({
      label: `Zonal mean, ${mean.when}`,
      traces: [{ x: mean.values, y: mean.lat, name, mode, hovertemplate: "%{y}°: %{x:.4~g}<extra></extra>" }],
      x: withUnits(name, mean.units.values),
      layout: { yaxis: { autorangeoptions: { clipmin: -90, clipmax: 90 } } },
    });
    return drawing;
  });
}

/** @param {import("../lib/page.js").ResultPage} page */
export default function show(page) {
  const period = periodControls(page);
  /** @type {number[] | undefined} */
  let limits;
  const zonalQuery = () => ({ ...quantity(page), ...period.query(), ...parseBox(page.get("box")) });
  /** @returns {Export[]} */
  const views = () => [
    { label: "The Hovmöller plot", table: "hovmoller", query: hovmollerQuery(page) },
    { label: "The zonal mean", table: "zonal", query: zonalQuery() },
  ];
  const picture = hovmoller(
    page,
    (robust) => ((limits = robust), redraw()),
    () => views()[0],
  );
  const zonal = zonalMean(page, zonalQuery);
  return () =>
    html`<div class="toolbar">
        ${quantityControls(page)}${boundControls(page)} ${boxControl(page, "Within a box")}
        ${exportButton(page, views)}
      </div>
      <div class="explorer">
        <section class="card stack" aria-label="Hovmöller plot">
          <div class="toolbar">
            ${choiceControl(page, { key: "along", label: "Time against", options: { lat: "Latitude", lon: "Longitude" } })}
            ${limitControls(page, limits)}
          </div>
          ${picture}
        </section>
        <section class="card stack" aria-label="Zonal mean">
          <div class="toolbar">${period.choice()}</div>
          ${period.player()} ${zonal}
        </section>
      </div>`;
}
