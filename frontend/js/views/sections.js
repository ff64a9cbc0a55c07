/** The field with one dimension averaged away: a Hovmöller plot, and the zonal mean at one time. */

import { chart } from "../components/old/chart.js";
import { choiceControl } from "../components/old/controls.js";
import { parseBox } from "../components/map/geometry.js";
import { panel } from "../components/old/panel.js";
import { api, getBinary } from "../lib/api.js";
import { colorscale, robustLimits } from "../lib/colours.js";
import { units, withUnits } from "../lib/format.js";
import { html } from "../lib/html.js";
import { exportButton, saveView } from "./maps/export.js";
import {
  boxControl,
  LIMIT_KEYS,
  limitControls,
  openField,
  quantity,
  QUANTITY_KEYS,
  quantityControls,
  quantityLabel,
} from "./maps/field-page.js";
import { boundControls, bounds, PERIOD_KEYS, periodControls } from "./maps/period.js";

/**
 * @typedef {import("./maps/field-page.js").FieldPage} FieldPage
 * @typedef {import("./maps/export.js").Export} Export
 */

const AXIS_TITLES = { lat: "Latitude (°N)", lon: "Longitude (°E)" };
const MOST_TIMES = 800;
const HEIGHT = 440;

/** @param {FieldPage} page */
function hovmollerQuery(page) {
  const along = page.get("along") === "lon" ? /** @type {const} */ ("lon") : /** @type {const} */ ("lat");
  return { ...quantity(page), ...bounds(page), ...parseBox(page.get("box")), along, max_points: MOST_TIMES };
}

/** @param {FieldPage} page @param {ReturnType<typeof limitControls>} limits @param {() => Export} view */
function hovmoller(page, limits, view) {
  const drawing = chart({
    label: "Hovmöller plot",
    traces: [],
    height: HEIGHT,
    downloads: { CSV: () => saveView(view(), "csv") },
  });
  return panel(page, [...QUANTITY_KEYS, ...LIMIT_KEYS, "along", "box", "start", "end"], async (signal) => {
    const query = hovmollerQuery(page);
    const section = await getBinary("/jobs/{job_id}/hovmoller", {
      path: { job_id: page.job.id },
      query,
      signal,
    });
    const { time, values } = section;
    const y = section[query.along] ?? [];
    const scale = page.axes.quantities.find(({ name }) => name === query.coefficient)?.scale ?? "sequential";
    const [zmin, zmax] = limits.apply(robustLimits(values, scale));
    const runs = section.steps_per_row > 1 ? ` and over ${section.steps_per_row} steps` : "";
    const trace = {
      type: "heatmap",
      x: page.axes.calendar ? time : time.map(Number),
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
      label: `${quantityLabel(page, query.coefficient)}, mean over ${query.along === "lat" ? "longitude" : "latitude"}${runs}`,
      traces: [trace],
      x: page.axes.calendar ? "" : withUnits("Time", section.units.time),
      y: AXIS_TITLES[query.along],
    });
    return drawing;
  });
}

/** @param {FieldPage} page @param {() => import("./maps/period.js").MapQuery} query */
function zonalMean(page, query) {
  const drawing = chart({ label: "Zonal mean", traces: [], height: HEIGHT - 42, y: AXIS_TITLES.lat });
  return panel(page, [...QUANTITY_KEYS, ...PERIOD_KEYS, "box"], async (signal) => {
    const mean = await api.get("/jobs/{job_id}/zonal", {
      path: { job_id: page.job.id },
      query: query(),
      signal,
    });
    const name = quantityLabel(page, quantity(page).coefficient);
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

/** @param {import("../lib/page.js").JobPage} jobPage */
export default async function show(jobPage) {
  const page = await openField(jobPage);
  const job = page.job.id;
  const period = periodControls(page);
  const limits = limitControls(page);
  const zonalQuery = () => ({ ...quantity(page), ...period.query(), ...parseBox(page.get("box")) });
  /** @returns {Export[]} */
  const views = () => [
    { label: "The Hovmöller plot", job, route: "hovmoller", query: hovmollerQuery(page) },
    { label: "The zonal mean", job, route: "zonal", query: zonalQuery() },
  ];
  page.root.append(
    html`<div class="toolbar">
        ${quantityControls(page)}${boundControls(page)} ${boxControl(page, "Within a box")}
        ${exportButton(page, views)}
      </div>
      <div class="explorer">
        <section class="card stack" aria-label="Hovmöller plot">
          <div class="toolbar">
            ${choiceControl(page, { key: "along", label: "Time against", options: { lat: "Latitude", lon: "Longitude" } })}
            ${limits.boxes}
          </div>
          ${hovmoller(page, limits, () => views()[0])}
        </section>
        <section class="card stack" aria-label="Zonal mean">
          <div class="toolbar">${period.choice}</div>
          ${period.player} ${zonalMean(page, zonalQuery)}
        </section>
      </div>`,
  );
}
