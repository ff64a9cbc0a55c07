/** What several pages say about jobs and methods. */

import { api } from "./api.js";
import { sentence } from "./format.js";

/** @typedef {import("./api.js").Schemas["Job"]} Job */

const loadMethods = () => api.get("/methods");

/** @type {Awaited<ReturnType<typeof loadMethods>> | undefined} */
let known;

/** Every method that the server offers. */
export const methods = async () => (known ??= await loadMethods());

/** Its title, once `methods()` has answered. @param {string} name */
export const methodTitle = (name) => known?.find((method) => method.name === name)?.title ?? sentence(name);

/** Those of some parameters that a method takes, once `methods()` has answered. @param {string} name @param {Record<string, unknown>} parameters */
export function takenBy(name, parameters) {
  const taken = Object(known?.find((method) => method.name === name)?.schema.properties);
  return Object.fromEntries(Object.entries(parameters).filter(([key]) => key in taken));
}

/** @param {Job} job */
export const isActive = (job) => job.status === "queued" || job.status === "running";

/** The parameters that a job ran with, or will. @param {Job} job @returns {Record<string, any>} */
export const parametersOf = (job) => job.resolved ?? job.parameters;

/** The title of the method that a job ran: for "auto", the one that it chose. @param {Job} job */
export const methodOf = (job) => methodTitle(parametersOf(job).method ?? job.method);

/**
 * For each job, the fewest words that tell it from the others: what differs, and nothing else.
 * @param {Job[]} jobs
 */
export function distinguish(jobs) {
  const traits = jobs.map(
    (job) =>
      /** @type {Record<string, any>} */ ({
        flux: job.flux,
        dataset: job.dataset_name,
        ...parametersOf(job),
      }),
  );
  /** @param {string} key */
  const differs = (key) =>
    new Set(traits.filter((one) => key in one).map((one) => JSON.stringify(one[key]))).size > 1;
  return traits.map((one, index) => {
    const words = Object.entries(one)
      .filter(([key, value]) => key !== "method" && value != null && differs(key))
      .map(([key, value]) => (key === "flux" || key === "dataset" ? value : `${key} ${value}`));
    return [methodOf(jobs[index]), ...words].join(", ");
  });
}

/** @param {string} text Tags with commas between them. */
export const parseTags = (text) =>
  text
    .split(",")
    .map((tag) => tag.trim())
    .filter(Boolean);
