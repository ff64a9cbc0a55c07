/** Every method that was run on some synthetic data, beside the truth: the paper's figures 1-4 and tables 1-2. */

import { chart } from "../../components/chart.js";
import { inputControl } from "../../components/controls.js";
import { downloadButtons } from "../../components/figure.js";
import { followJob } from "../../components/job-status.js";
import { fieldMap, sheetDownloads } from "../../components/map.js";
import { empty, opening, panel } from "../../components/states.js";
import { table } from "../../components/table.js";
import { api } from "../../lib/api.js";
import { stylesheet } from "../../lib/dom.js";
import { csv, save } from "../../lib/download.js";
import { place } from "../../lib/format.js";
import { distinguish } from "../../lib/jobs.js";
import { html, nothing } from "../../lib/lit.js";
import { frameStore } from "../maps/frames.js";
import { COEFFICIENTS, getPair } from "../model/coefficients.js";

/**
 * @typedef {import("../../lib/result.js").ResultPage} ResultPage
 * @typedef {import("../../lib/jobs.js").Job} Job
 */

const MOST_JOBS = 200;
const MOST_DRAWN = 6;
const MOST_CELLS = 6;
const PAPER_CELLS = [4, 11, 27].map((column) => [0, column]);
const FIRST_FIGURE = "Figure 1. The process and its coefficients at the first steps";

/** @param {number[]} cell */
const cellName = (cell) => `(${cell.join(", ")})`;

/** This job and the others on its variable, oldest first, once they have all ended. @param {ResultPage} page @param {(template: unknown) => void} showProgress */
async function siblings({ job, signal }, showProgress) {
  const status = /** @type {Job["status"][]} */ (["queued", "running", "succeeded"]);
  const { items } = await api.get("/jobs", {
    query: { dataset: job.dataset, flux: job.flux, kind: "field", status, limit: MOST_JOBS },
    signal,
  });
  const ended = [job];
  for (const other of items.filter(({ id }) => id !== job.id))
    ended.push(await followJob(other, showProgress, signal));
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

/** The maps of the process and its true coefficients at the first three steps. @param {ResultPage} page */
function firstSteps(page) {
  const [frames, times] = [frameStore(page), page.result.time.slice(0, 3)];
  const maps = times.flatMap((_, index) =>
    ["value", "true_drift", "true_diffusion"].map(async (coefficient) => {
      const [frame, colours] = await Promise.all([
        frames.frame({ coefficient, index }),
        frames.colours({ coefficient, end: times.at(-1) }),
      ]);
      return { ...frame, ...colours, subtitle: `step ${index}` };
    }),
  );
  return Promise.all(maps);
}

/** The paper's three cells, or three others if this grid lacks them. @param {{ values: Float32Array, lon: number[] }} map */
function usualCells({ values, lon: { length: width } }) {
  if (PAPER_CELLS.every(([row, column]) => column < width && Number.isFinite(values[row * width + column])))
    return PAPER_CELLS;
  const valid = [...values.keys()].filter((cell) => Number.isFinite(values[cell]));
  const chosen = new Set([0.25, 0.5, 0.75].map((share) => valid[Math.floor(share * valid.length)]));
  return [...chosen].map((cell) => [Math.floor(cell / width), cell % width]);
}

/** Figures 2 to 4 and tables 1 and 2. @param {ResultPage} page @param {Job[]} jobs @param {string} typed @param {AbortSignal} signal */
async function atCells(page, [first, ...others], typed, signal) {
  const { lat, lon } = page.result;
  const cells = [...typed.matchAll(/(\d+)\s*,\s*(\d+)/g)].map(([, row, column]) => [+row, +column]);
  if (
    !cells.length ||
    cells.length > MOST_CELLS ||
    cells.some(([row, column]) => row >= lat.length || column >= lon.length)
  ) {
    const last = cellName([lat.length - 1, lon.length - 1]);
    return empty(
      "Those cells are not on the grid",
      `Type up to ${MOST_CELLS} as (row, column), from (0, 0) to ${last}.`,
    );
  }
  // The paper counts steps; its process has dates only so that it is a dataset like any other.
  const query = {
    others: others.map(({ id }) => id),
    in_steps: page.dataset.options.generator === "trigonometric",
  };
  const pairs = await Promise.all(
    cells.map(([row, column]) =>
      getPair(first, "truth", { ...query, lat: lat[row], lon: lon[column] }, signal),
    ),
  );
  const figures = cells.map(
    (cell, at) =>
      html`<section class="card">
        <h2>
          Figure ${at + 2}. Cell ${cellName(cell)}
          <span class="muted">${place(lat[cell[0]], lon[cell[1]])}</span>
        </h2>
        <div class="columns">${pairs[at].map((figure) => chart(figure))}</div>
      </section>`,
  );
  /** @type {Record<string, unknown>[][]} */
  const errors = pairs.map(([{ layout }]) => layout.meta.errors);
  const tables = COEFFICIENTS.map((coefficient, index) =>
    errorTable(
      `Table ${index + 1}. RMSE of ${"ab"[index]}`,
      ["Method", ...cells.map(cellName)],
      errors[0].map(({ name }, job) => [name, ...errors.map((byJob) => byJob[job][coefficient])]),
    ),
  );
  return html`${figures}
    <div class="columns">${tables}</div>`;
}

/** The jobs with their errors, the closest to the truth first. @param {Job[]} jobs @param {AbortSignal} signal */
async function ranked(jobs, signal) {
  const names = distinguish(jobs);
  const scores = jobs.map(async (job, index) => {
    const { rmse, relative_rmse } = await api.get("/jobs/{job_id}/accuracy", {
      path: { job_id: job.id },
      signal,
    });
    const distance = Math.hypot(...relative_rmse.map((error) => error ?? Infinity));
    return { job, name: names[index], errors: [...rmse, ...relative_rmse], distance };
  });
  return (await Promise.all(scores)).sort((a, b) => a.distance - b.distance);
}

/** @param {Awaited<ReturnType<typeof ranked>>} ranking */
const overAllCells = (ranking) =>
  html`${
    ranking.length > 1
      ? html`<p class="note">
          Closest to the truth, by the relative errors of a and b together:
          <strong>${ranking[0].name}</strong>.
          ${ranking.length > MOST_DRAWN ? `The figures show this job and the closest others, ${MOST_DRAWN} in all.` : ""}
        </p>`
      : nothing
  }
  ${errorTable(
    "Over every cell and step",
    ["Method", "RMSE of a", "RMSE of b", "Relative RMSE of a", "Relative RMSE of b"],
    ranking.map(({ name, errors }) => [name, ...errors]),
  )}`;

/** @param {ResultPage} page */
export default function show(page) {
  if (!page.result.has_truth) {
    const paper = html`<a class="button" href="#/paper-test">Run the paper's test</a>`;
    return () =>
      empty(
        "This variable's true coefficients are not known",
        "Only what a generator simulates directly has them.",
        paper,
      );
  }
  return opening(page, async (signal, showProgress) => {
    const [jobs, maps] = await Promise.all([
      siblings(page, showProgress),
      firstSteps(page),
      stylesheet("/css/views/paper-test.css"),
    ]);
    const fallback = usualCells(maps[0]).map(cellName).join(" ");
    const ranking = await ranked(jobs, signal);
    const closest = ranking.filter(({ job }) => job.id !== page.job.id).slice(0, MOST_DRAWN - 1);
    const drawn = jobs.filter(({ id }) => id === page.job.id || closest.some(({ job }) => job.id === id));
    const byCell = page.load(["cells"], (signal) =>
      atCells(page, drawn, page.get("cells") ?? fallback, signal),
    );
    return () =>
      html`${overAllCells(ranking)}
        <section class="card">
          <div class="figure-head">
            <h2>${FIRST_FIGURE}</h2>
            ${sheetDownloads(FIRST_FIGURE)}
          </div>
          <div class="triplets">${maps.map((frame) => fieldMap(frame, { compact: true, height: 250 }))}</div>
        </section>
        <div class="toolbar">
          ${inputControl(page, { key: "cells", label: "Cells, as (row, column)", fallback, size: 36 })}
        </div>
        ${panel(byCell, (content) => content)}`;
  });
}
