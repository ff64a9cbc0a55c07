/** Held-out skill by start month and lead. */

import { chart, loadFigure } from "../../components/chart.js";
import { choiceControl, selectControl } from "../../components/controls.js";
import { panel } from "../../components/states.js";
import { html } from "../../lib/lit.js";
import { exportButton } from "../maps/export.js";

const MEASURES = { correlation: "Correlation", rmse: "RMSE", crps: "CRPS" };
const MODELS = { driftmap: "Driftmap", persistence: "Persistence", ar1: "AR(1)" };

/** @param {import("../../lib/result.js").ResultPage} page */
export function startMonths(page) {
  const figure = loadFigure(page, "/forecast/figures/start-months", ["measure", "model"]);
  return () =>
    html`<div class="toolbar">
        ${choiceControl(page, { key: "measure", label: "Measure", options: MEASURES })}
        ${selectControl(page, { key: "model", label: "Model", options: MODELS })}
        ${exportButton(page, () => [{ label: "The scores by start month", table: "start-months", query: {} }])}
      </div>
      <section class="card">${panel(figure, chart)}</section>`;
}
