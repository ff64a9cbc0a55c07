/** Other jobs of its kind to set beside this one. */

import { attempt } from "../../components/states.js";
import { api } from "../../lib/api.js";
import { distinguish } from "../../lib/jobs.js";

const MOST_PEERS = 100;

/** The ids of the jobs that the user has added to the series. @param {import("../../lib/page.js").Page} page */
export const addedJobs = (page) => page.get("with")?.split(",") ?? [];

/** Those on the same data come first. Each has a `label` that says how it differs. @param {import("../../lib/page.js").JobPage} page */
export async function peerJobs(page) {
  const { job, signal } = page;
  /** @param {string} [dataset] */
  const list = (dataset) =>
    api.get("/jobs", {
      query: { kind: job.kind, status: ["succeeded", "running", "queued"], dataset, limit: MOST_PEERS },
      signal,
    });
  const [near, all] = await Promise.all([list(job.dataset), list()]);
  const sameFlux = (/** @type {typeof job} */ other) => Number(other.flux === job.flux);
  const close = near.items.filter(({ id }) => id !== job.id).sort((a, b) => sameFlux(b) - sameFlux(a));
  const far = all.items.filter(({ dataset }) => dataset !== job.dataset);
  // A shared link may name a job too old to be listed, or one that has been deleted since.
  for (const job_id of [page.get("other"), ...addedJobs(page)]) {
    if (!job_id || [job, ...close, ...far].some(({ id }) => id === job_id)) continue;
    const named = await attempt(() => api.get("/jobs/{job_id}", { path: { job_id }, signal }));
    if (named) far.push(named);
  }
  return [
    ...close.map((other) => ({ ...other, label: `${distinguish([job, other])[1]} · ${other.name}` })),
    ...far.map((other) => ({ ...other, label: `${other.dataset_name}: ${other.name}` })),
  ];
}
