/** Every method that was run on some synthetic data, beside the truth: the paper's figures 1-4 and tables 1-2. */

import { chart } from "../../components/old/chart.js";
import { inputControl } from "../../components/old/controls.js";
import { downloadButtons } from "../../components/figure.js";
import { followJob } from "../../components/old/panel.js";
import { fieldMap, sheetDownloads } from "../../components/map.js";
import { panel } from "../../components/old/panel.js";
import { empty } from "../../components/states.js";
import { table } from "../../components/table.js";
import { api, getBinary } from "../../lib/api.js";
import { robustLimits, seriesColour } from "../../lib/colours.js";
import { csv, save } from "../../lib/download.js";
import { place, withUnits } from "../../lib/format.js";
import { geography } from "../../lib/geography.js";
import { element, html, stylesheet, nodes } from "../../lib/html.js";
import { distinguish } from "../../lib/jobs.js";

/**
 * @typedef {import("../../lib/page.js").JobPage} JobPage
 * @typedef {import("../../lib/api.js").Schemas} Schemas
 * @typedef {{ page: JobPage, axes: Schemas["ResultDescription"], ids: string[], names: string[] }} Test
 */

const MOST_JOBS = 6;
const MOST_CELLS = 6;
const MOST_POINTS = 3000;
const PAPER_CELLS = [
  [0, 4],
  [0, 11],
  [0, 27],
];
const DEMO_NOTE =
  "The demo's true coefficients also depend on the place, and these methods pool over places, so some " +
  "error must remain. The method “Per-cell fit” shows what they leave out.";
const COEFFICIENTS = /** @type {const} */ ([
  ["drift", "a"],
  ["diffusion", "b"],
]);

/** This job and the others on its variable, oldest first, once they have all ended. @param {JobPage} page */
async function siblings({ job, root, signal }) {
  const query = {
    dataset: job.dataset,
    flux: job.flux,
    kind: "field",
    status: /** @type {Schemas["Job"]["status"][]} */ (["queued", "running", "succeeded"]),
  };
  const { items } = await api.get("/jobs", { query, signal });
  const others = items.filter(({ id }) => id !== job.id).slice(0, MOST_JOBS - 1);
  const progress = root.appendChild(element`<div></div>`);
  const ended = [job];
  for (const other of others) ended.push(await followJob(other, progress, signal));
  progress.remove();
  return ended
    .filter(({ status }) => status === "succeeded")
    .sort((a, b) => a.created_at.localeCompare(b.created_at));
}

/** A table with its caption and a download. @param {string} label @param {string[]} columns @param {unknown[][]} rows */
function errorTable(label, columns, rows) {
  const CSV = () => save(`${label} (synthetic data).csv`, csv([columns, ...rows]));
  return html`<section class="card">
    <div class="figure-head">
      <h2>${label}</h2>
      <div class="figure-tools">${downloadButtons({ CSV })}</div>
    </div>
    ${table({ label, columns, rows })}
  </section>`;
}

/** The process and its true coefficients at the first three steps. @param {Test} test */
async function firstSteps({ page, axes }) {
  const [path, signal] = [{ job_id: page.job.id }, page.signal];
  const steps = [0, 1, 2].slice(0, axes.time.length);
  const ground = await geography(page);
  const columns = await Promise.all(
    ["value", "true_drift", "true_diffusion"].map(async (coefficient) => {
      const frames = await Promise.all(
        steps.map((index) =>
          getBinary("/jobs/{job_id}/map", { path, query: { coefficient, index }, signal }),
        ),
      );
      /** @type {import("../../lib/colours.js").Scale} */
      const scale = coefficient === "true_drift" ? "diverging" : "sequential";
      const limits = robustLimits(Float32Array.from(frames.flatMap(({ values }) => [...values])), scale);
      return frames.map(({ lat, lon, values, labels, units }, step) => ({
        lat,
        lon,
        values,
        ...ground,
        title: labels.values,
        subtitle: `step ${step}`,
        units: units.values,
        scale,
        limits,
      }));
    }),
  );
  const maps = steps.flatMap((step) => columns.map((column) => column[step]));
  const heading = "Figure 1. The process and its coefficients at the first steps";
  const figure = element`<section class="card">
    <div class="figure-head"><h2>${heading}</h2>${sheetDownloads(heading)}</div>
    <div class="triplets">${maps.map((frame) => fieldMap(frame, { compact: true, height: 250 }))}</div>
  </section>`;
  return { figure, values: maps[0].values };
}

/** The paper's three cells, or three others if this grid lacks them. @param {Float32Array} values @param {number} width */
function usualCells(values, width) {
  if (PAPER_CELLS.every(([row, column]) => column < width && Number.isFinite(values[row * width + column])))
    return PAPER_CELLS;
  const valid = [...values.keys()].filter((cell) => Number.isFinite(values[cell]));
  const chosen = new Set([0.25, 0.5, 0.75].map((share) => valid[Math.floor(share * valid.length)]));
  return [...chosen].map((cell) => [Math.floor(cell / width), cell % width]);
}

/** Figures 2 to 4 and tables 1 and 2. @param {Test} test @param {string} typed @param {AbortSignal} signal */
async function atCells({ page, axes, ids, names }, typed, signal) {
  const cells = [...typed.matchAll(/(\d+)\s*,\s*(\d+)/g)].map(([, row, column]) => [+row, +column]);
  if (
    !cells.length ||
    cells.length > MOST_CELLS ||
    cells.some(([row, column]) => row >= axes.lat.length || column >= axes.lon.length)
  ) {
    const last = `(${axes.lat.length - 1}, ${axes.lon.length - 1})`;
    return empty(
      "Those cells are not on the grid",
      `Type up to ${MOST_CELLS} as (row, column), from (0, 0) to ${last}.`,
    );
  }
  const series = await Promise.all(
    cells.map(([row, column]) => {
      const query = { lat: axes.lat[row], lon: axes.lon[column], max_points: MOST_POINTS };
      return Promise.all(
        ids.map((job_id) => api.get("/jobs/{job_id}/series", { path: { job_id }, query, signal })),
      );
    }),
  );
  // The paper counts steps; its process has dates only so that it is a dataset like any other.
  const inSteps = page.dataset.options.generator === "trigonometric";
  /** @param {(string | number)[]} times */
  const along = (times) => (inSteps ? times.map((time) => axes.time.indexOf(`${time}`)) : times);
  const cellNames = cells.map((cell) => `(${cell.join(", ")})`);
  const figures = series.map((byJob, at) => {
    const [first] = byJob;
    const charts = COEFFICIENTS.map(([name, letter]) =>
      chart({
        label: `${letter} at cell ${cellNames[at]}`,
        x: inSteps ? "Step" : withUnits("Time", first.units.time),
        y: withUnits(first.labels[name], first.units[name]),
        height: 290,
        traces: [
          {
            name: "Truth",
            x: along(first.time),
            y: first[`true_${name}`],
            mode: "lines",
            line: { color: "var(--line-strong)", width: 5 },
          },
          ...byJob.map((one, job) => ({
            name: names[job],
            x: along(one.time),
            y: one[name],
            mode: "lines",
            line: { color: seriesColour(job), width: 1.3 },
          })),
        ],
      }),
    );
    const where = place(axes.lat[cells[at][0]], axes.lon[cells[at][1]]);
    return html`<section class="card">
      <h2>Figure ${at + 2}. Cell ${cellNames[at]} <span class="muted">${where}</span></h2>
      <div class="columns">${charts}</div>
    </section>`;
  });
  const tables = COEFFICIENTS.map(([name, letter], index) =>
    errorTable(
      `Table ${index + 1}. RMSE of ${letter}`,
      ["Method", ...cellNames],
      names.map((method, job) => [method, ...series.map((byJob) => byJob[job].rmse?.[name])]),
    ),
  );
  return html`${figures}
    <div class="columns">${tables}</div>`;
}

/** @param {Test} test @param {AbortSignal} signal */
async function overAllCells({ ids, names }, signal) {
  const scores = await Promise.all(
    ids.map((job_id) => api.get("/jobs/{job_id}/accuracy", { path: { job_id }, signal })),
  );
  return errorTable(
    "Over every cell and step",
    ["Method", "RMSE of a", "RMSE of b", "Relative RMSE of a", "Relative RMSE of b"],
    scores.map(({ rmse, relative_rmse }, job) => [names[job], ...rmse, ...relative_rmse]),
  );
}

/** @param {JobPage} page */
export default async function show(page) {
  const [axes, jobs] = await Promise.all([
    api.get("/jobs/{job_id}/axes", { path: { job_id: page.job.id }, signal: page.signal }),
    siblings(page),
    stylesheet("/css/views/paper-test.css"),
  ]);
  if (!axes.has_truth) {
    const paper = html`<a class="button" href="#/paper-test">Run the paper's test</a>`;
    return page.root.append(
      ...nodes(
        empty(
          "This variable's true coefficients are not known",
          "Only what a generator simulates directly has them.",
          paper,
        ),
      ),
    );
  }
  const test = { page, axes, ids: jobs.map(({ id }) => id), names: distinguish(jobs) };
  const { figure, values } = await firstSteps(test);
  const fallback = usualCells(values, axes.lon.length)
    .map((cell) => `(${cell.join(", ")})`)
    .join(" ");
  if (page.dataset.options.generator === "demo") page.root.append(element`<p class="note">${DEMO_NOTE}</p>`);
  page.root.append(
    html`${panel(page, [], (signal) => overAllCells(test, signal))} ${figure}
      <div class="toolbar">
        ${inputControl(page, { key: "cells", label: "Cells, as (row, column)", fallback, size: 36 })}
      </div>
      ${panel(page, ["cells"], (signal) => atCells(test, page.get("cells") ?? fallback, signal))}`,
  );
}
