/** Inside the model: the coefficients against the state, and the increments that they were estimated from. */

import { chart, loadFigure } from "../components/chart.js";
import { choiceControl } from "../components/controls.js";
import { selection } from "../components/map/linked.js";
import { panel } from "../components/states.js";
import { timeControl } from "../components/time-control.js";
import { html, nothing } from "../lib/lit.js";
import { tableNamed } from "../lib/result.js";
import { exportButton } from "./maps/export.js";
import { cellOfCurves, pointControls } from "./maps/point.js";
import { timeAt } from "./maps/point-series.js";
import { getPair } from "./model/coefficients.js";
import { mixtureSection } from "./model/mixture.js";

/** @typedef {import("../lib/result.js").ResultPage} ResultPage */

const PICTURES = { drift: "Drift", diffusion: "Diffusion" };

/** @param {ResultPage} page */
const pictured = (page) => ({
  coefficient: page.get("picture") === "diffusion" ? "diffusion" : "drift",
  ...cellOfCurves(page),
});

/**
 * The tables behind this page, for export. Those of the two pictures are averaged as they are drawn.
 * @param {ResultPage} page @param {string} time
 * @param {(import("../components/chart.js").Figure | undefined)[]} pictures
 */
function viewsOf(page, time, pictures) {
  const [states, matrix] = pictures.map((figure) => figure?.layout.meta.drawn_with);
  const [query, { point }] = [{ time, ...cellOfCurves(page) }, selection(page)];
  const mixture = { label: "The cell's mixture", table: "components", query: { time, ...point } };
  return [
    { label: "The curves", table: "curves", query },
    { label: "The sample of increments", table: "increments", query },
    { label: "Time by state", table: "states", query: { ...pictured(page), ...states } },
    { label: "The transition matrix", table: "transitions", query: { ...query, ...matrix } },
    ...(point || !page.dataset.is_grid ? [mixture] : []),
  ].filter(({ table }) => tableNamed(page, table));
}

/** @param {import("../components/chart.js").Figure[]} figures */
function curvePair(figures) {
  if (!figures[0].data.length) return chart(figures[0]);
  return html`<div class="columns">${figures.map((figure) => chart(figure, { note: false }))}</div>
    <p class="muted">${figures[0].layout.meta.note}</p>`;
}

/** @param {ResultPage} page */
export default function show(page) {
  const times = page.result.time.slice(0, -1);
  const control = timeControl(page, times);
  const time = () => times[control.index()];
  const place = page.result.typical_cell ? ["lat", "lon"] : [];
  const where = () => ({ time: time(), ...cellOfCurves(page) });
  const curves = page.load(["time", ...place], (signal) => getPair(page.job, "curves", where(), signal));
  const states = loadFigure(page, "/figures/states", ["picture", ...place], () => pictured(page));
  const matrix =
    tableNamed(page, "transitions") && loadFigure(page, "/figures/transitions", ["time", ...place], where);
  const mixture = mixtureSection(page, time);
  const on = { click: (/** @type {{ x: string | number }} */ { x }) => page.set({ time: timeAt(page, x) }) };
  return () =>
    html`<div class="toolbar">
        ${control.view()}${place.length ? pointControls(page, cellOfCurves(page)) : nothing}${exportButton(page, () => viewsOf(page, time(), [states.value, matrix?.value]))}
      </div>
      ${panel(curves, curvePair)}
      <div class="columns">
        <div class="card stack">
          ${panel(states, (figure) => chart(figure, { cursor: time(), on }))}
          <div class="toolbar">
            ${choiceControl(page, { key: "picture", label: "Picture of", options: PICTURES })}
            <span class="muted end">Click to go to a time. Grey: no such value then.</span>
          </div>
        </div>
        ${matrix && panel(matrix, chart)}
      </div>
      ${mixture()}`;
}
