/** The time-by-state picture and the transition matrix. */

import { chart } from "../../components/old/chart.js";
import { choiceControl } from "../../components/old/controls.js";
import { panel } from "../../components/old/panel.js";
import { api } from "../../lib/api.js";
import { colorscale, robustLimits } from "../../lib/colours.js";
import { units, withUnits } from "../../lib/format.js";
import { element } from "../../lib/html.js";

const MOST_TIMES = 600;
const MOST_STATES = 50;
const HEIGHT = 380;

/** @param {import("../model.js").Model} model */
export function statesPanel({ page, path, time }) {
  const picture = chart({ label: "By time and state", traces: [], height: HEIGHT - 58 });
  /** @type {string[]} */
  let times = [];
  picture.on("plotly_click", ({ points }) => page.set({ time: times[points[0].pointIndex[1]] }));
  picture.update({
    layout: { plot_bgcolor: "var(--land)", xaxis: { showgrid: false }, yaxis: { showgrid: false } },
  });
  page.watch(["time"], () => picture.cursor(time()));
  const options = { drift: "Drift", diffusion: "Diffusion" };

  const drawn = panel(page, ["picture"], async (signal) => {
    const coefficient = page.get("picture") === "diffusion" ? "diffusion" : "drift";
    const data = await api.get("/jobs/{job_id}/states", {
      path,
      query: { coefficient, max_points: MOST_TIMES },
      signal,
    });
    const scale = coefficient === "drift" ? "diverging" : "sequential";
    const [zmin, zmax] = robustLimits(
      Float32Array.from(data.values.flat(), (value) => value ?? NaN),
      scale,
    );
    const averaged = data.steps_per_row > 1 ? `, means of ${data.steps_per_row} steps` : "";
    times = data.time;
    picture.update({
      label: `${data.labels.values} by time and state${averaged}`,
      x: withUnits("Time", data.units.time),
      y: withUnits(data.labels.x, data.units.x),
      traces: [
        {
          type: "heatmap",
          x: data.time,
          y: data.x,
          z: data.x.map((_, state) => data.values.map((row) => row[state])),
          zmin,
          zmax,
          colorscale: colorscale(scale),
          colorbar: { title: { text: units(data.units.values) } },
          hoverongaps: false,
          hovertemplate: "%{z:.4~g} at x = %{y:.4~g}<br>%{x}<extra></extra>",
        },
      ],
    });
    return picture;
  });
  return element`<div class="card stack">
    ${drawn}
    <div class="toolbar">
      ${choiceControl(page, { key: "picture", label: "Picture of", options })}
      <span class="muted end">Click to go to a time. Grey: no such value then.</span>
    </div>
  </div>`;
}

/** Numbers with the fewest digits, from three, that tell them apart. @param {number[]} values @returns {string[]} */
function distinctNames(values, digits = 3) {
  const names = values.map((value) => String(+value.toPrecision(digits)));
  return new Set(names).size === names.length || digits > 9 ? names : distinctNames(values, digits + 1);
}

/** @param {import("../model.js").Model} model */
export function transitionsPanel({ page, path, time }) {
  const matrix = chart({ label: "Transitions", traces: [], height: HEIGHT + 22 });
  return panel(page, ["time"], async (signal) => {
    const query = { time: time(), max_states: MOST_STATES };
    const data = await api.get("/jobs/{job_id}/transitions", { path, query, signal });
    const merged = data.states_per_group > 1 ? `, states in groups of ${data.states_per_group}` : "";
    const [, zmax] = robustLimits(Float32Array.from(data.values.flat().filter(Boolean)), "sequential");
    // States hold equal shares of the values, so they get equal room, whatever their width.
    const names = distinctNames(data.state);
    const axis = { type: "category", nticks: 8, tickangle: 0, showgrid: false };
    matrix.update({
      label: `Transition matrix, ${data.when}${merged}`,
      x: withUnits("Next state", data.units.state),
      y: withUnits("State", data.units.state),
      traces: [
        {
          type: "heatmap",
          x: names,
          y: names,
          z: data.values,
          zmin: 0,
          zmax,
          colorscale: colorscale("sequential"),
          colorbar: { title: { text: "Probability" } },
          hovertemplate: "%{z:.3~g} from %{y} to %{x}<extra></extra>",
        },
      ],
      layout: { xaxis: axis, yaxis: axis },
    });
    return matrix;
  });
}
