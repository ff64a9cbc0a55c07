/** Submitting one job, a sweep, or every field method. Each ends on the page that shows the outcome. */

import { api } from "../../lib/api.js";
import { methods, parametersOf } from "../../lib/jobs.js";
import { currentRoute, go, reloadView } from "../../lib/router.js";

/** @typedef {Record<string, any>} Request */

/** The fields that may hold several values, one job for each combination. */
export const SWEPT = ["K", "window"];

/** @param {Request} request */
function split(request) {
  const entries = Object.entries(request).filter(([, value]) => value != null);
  /** @param {[string, unknown]} entry */
  const varies = ([name, value]) => [...SWEPT, "flux", "method"].includes(name) && Array.isArray(value);
  return {
    ...Object.fromEntries(entries.filter((entry) => !varies(entry))),
    vary: Object.fromEntries(entries.filter(varies)),
  };
}

/** @param {Request} request */
export async function submit(request) {
  const { vary, ...fixed } = split(request);
  if (!Object.keys(vary).length) return go(`/job/${(await api.post("/jobs", { body: fixed })).id}`);
  await api.post("/jobs/sweep", { body: { ...fixed, vary } });
  go("/jobs", { dataset: request.dataset });
}

/**
 * Run the field methods, each with those of the request's parameters that it takes.
 * @param {Request} request
 * @param {import("../../lib/jobs.js").Job} [first] A job that stands for its own method.
 */
export async function compareMethods({ dataset, flux, name, tags, note, ...parameters }, first) {
  const { path } = currentRoute();
  const ran = first && parametersOf(first).method;
  // "auto" would only repeat one of the others.
  const all = (await methods()).filter(
    ({ kind, name }) => kind === "field" && name !== "auto" && name !== ran,
  );
  const taken = Object.entries(parameters).filter(([key]) =>
    all.some(({ schema }) => key in Object(schema.properties)),
  );
  const method = all.map((one) => one.name);
  const body = split({ dataset, flux, name, tags, note, ...Object.fromEntries(taken), method });
  const [a, ...others] = [...(first ? [first] : []), ...(await api.post("/jobs/sweep", { body }))].map(
    ({ id }) => id,
  );
  if (currentRoute().path !== path) return;
  // With `first`, this may be the page in sight, which has yet to learn of the new jobs.
  go(`/job/${a}/compare`, { other: others[0], with: others.slice(1).join(",") });
  if (first) reloadView();
}
