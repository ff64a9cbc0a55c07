/** From a choice of series to the job that compares the models on it. */

import { followImport } from "../../components/job-status.js";
import { toast } from "../../components/states.js";
import { api } from "../../lib/api.js";
import { place } from "../../lib/format.js";
import { go } from "../../lib/router.js";

/**
 * @typedef {import("../../lib/page.js").Page} Page
 * @typedef {{ dataset: string, flux?: string | null, lat?: number | null, lon?: number | null,
 *   start?: string | null, end?: string | null, months?: string | null }} Choice
 */

/** The parameters that choose part of a series. */
export const TIMES = ["start", "end", "months"];

/** The dataset once it is imported. @param {Page} page @param {string} id */
async function imported({ signal }, id) {
  const dataset = await followImport(id, ({ stalled }) => stalled && toast(stalled), signal);
  if (dataset.status === "failed") throw new Error(dataset.error ?? "The dataset could not be imported.");
  return dataset;
}

/** Viewers submit nothing, but may open what a member has run. @param {Page} page @param {Choice} choice */
async function existing({ signal }, { dataset, flux, ...part }) {
  const { items } = await api.get("/jobs", { query: { dataset, kind: "series", limit: 200 }, signal });
  /** @param {Record<string, unknown>} parameters */
  const identity = (parameters) => ["lat", "lon", ...TIMES].map((key) => parameters[key]).join("|");
  const job = items.find(
    ({ flux: own, parameters }) => own === (flux ?? own) && identity(parameters) === identity(part),
  );
  if (!job)
    throw new Error("Nobody has modelled this series yet, and viewers cannot run jobs. Ask a member.");
  return job;
}

/**
 * The server answers a request that this person has made before with the job that it made.
 * @param {Page} page @param {Choice} choice @param {{ replace?: boolean }} [options]
 */
export async function openComparison(page, choice, options) {
  const { name, variables } = await imported(page, choice.dataset);
  const { flux, lat, lon, start, end, months } = choice;
  const subject = [variables.length > 1 && flux, lat != null && lon != null && `at ${place(lat, lon)}`];
  const period = [start && `from ${start}`, end && `until ${end}`];
  const title = [name, subject.filter(Boolean).join(" "), months, period.filter(Boolean).join(" ")]
    .filter(Boolean)
    .join(", ");
  const body = { ...choice, method: "compare", name: `Models of ${title}`.slice(0, 200) };
  const job = await (page.canWrite ? api.post("/jobs", { body }) : existing(page, choice));
  if (!page.signal.aborted) go(`/job/${job.id}`, {}, options);
}
