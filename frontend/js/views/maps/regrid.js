/** For two jobs on different grids: one's files are read again onto the other's grid, and it is run again. */

import { followImport, progressState } from "../../components/job-status.js";
import { attempt, empty, loading } from "../../components/states.js";
import { api } from "../../lib/api.js";
import { percent } from "../../lib/format.js";
import { html, redraw } from "../../lib/lit.js";
import { go, reloadView } from "../../lib/router.js";
import { onGridOf } from "../datasets/derive.js";

/** @typedef {import("../../lib/jobs.js").Job} Job */

/**
 * The offer, as a function that draws it, or null if neither dataset can be regridded.
 * @param {import("../../lib/result.js").ResultPage} page @param {Job} b
 */
export async function regridOffer({ job, signal, canWrite }, b) {
  /** @param {string} dataset_id */
  const get = (dataset_id) => api.get("/datasets/{dataset_id}", { path: { dataset_id }, signal });
  const jobs = [job, b];
  const datasets = await Promise.all(jobs.map(({ dataset }) => get(dataset)));
  const sides = [1, 0].filter((side) => datasets[side].source !== "synthetic");
  if (!sides.length || !datasets.every(({ is_grid }) => is_grid)) return null;
  /** What stands in place of the offer once it is taken. @type {unknown} */
  let progress;

  /** @param {unknown} [template] */
  function showProgress(template) {
    progress = template;
    redraw();
  }

  /** @param {number} side Which of the two is regridded. */
  async function regrid(side) {
    const { id } = await onGridOf(datasets[side], datasets[1 - side]);
    const made = await followImport(
      id,
      (latest) => showProgress(progressState(latest, "Regridding", percent(latest.progress))),
      signal,
    );
    if (made.status === "failed") return go(`/datasets/${id}`);
    const { flux, method, parameters, tags } = jobs[side];
    const again = await api.post("/jobs", {
      body: { ...parameters, dataset: id, flux, method, tags },
      signal,
    });
    go(`/job/${side ? job.id : again.id}/compare`, { other: side ? again.id : b.id });
    if (side) reloadView();
  }

  /** @param {number} side */
  async function start(side) {
    showProgress(loading("Regridding…"));
    await attempt(() => regrid(side));
    showProgress();
  }

  const [first, second] = datasets.map(({ name, sizes }) => `${name}, has ${sizes.lat} × ${sizes.lon} cells`);
  const text = `A, on ${first}; B, on ${second}. ${canWrite ? "Regrid" : "Ask a member to regrid"} one and run its job again. Each cell takes the values of the nearest one, so nothing is smoothed. The present datasets and jobs stay.`;
  const buttons = sides.map(
    (side, at) =>
      html`<button type="button" class=${at ? "" : "primary"} @click=${() => start(side)}>
        ${side ? "Put B on A’s grid" : "Put A on B’s grid"}
      </button>`,
  );
  return () =>
    progress ??
    empty("The two are on different grids", text, canWrite && html`<div class="row">${buttons}</div>`);
}
