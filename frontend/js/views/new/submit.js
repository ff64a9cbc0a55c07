/** Submitting one job, a sweep, or every field method. Each ends on the page that shows the outcome. */

import { confirm } from "../../components/dialog.js";
import { api, sleep } from "../../lib/api.js";
import { bytes, count } from "../../lib/format.js";
import { methods, parametersOf } from "../../lib/jobs.js";
import { html, nothing } from "../../lib/lit.js";
import { currentRoute, go, reloadView } from "../../lib/router.js";

/** @typedef {Record<string, any>} Request */

/** The fields that may hold several values, one job for each combination. */
export const SWEPT = ["K", "window"];
const TYPING_PAUSE_MS = 400;
const ASK_ABOVE_BYTES = 1e9;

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

/** @param {import("../../lib/api.js").Schemas["Estimate"]} estimate */
function storageText({ jobs, new: computed, size, usage }) {
  const subject = jobs === 1 ? "This job" : `These ${count(jobs)} jobs`;
  if (!computed) return `${subject} will share existing results, and store nothing more.`;
  return `${subject} will store about ${bytes(size)}. You use ${bytes(usage.storage)} of ${bytes(usage.max_storage)}.`;
}

/**
 * A line on what a form's jobs would store. Call `update` when the form changes.
 * @param {import("../../lib/page.js").Page} page @param {string[]} keys Those that the request depends on.
 * @param {() => Request} request
 */
export function storageNote(page, keys, request) {
  const estimate = page.load(keys, async (signal) => {
    await sleep(TYPING_PAUSE_MS);
    return api.post("/jobs/estimate", { body: split(request()), signal });
  });
  // What is wrong with a half-typed request is said when it is submitted.
  function template() {
    const { value, error } = estimate;
    if (!value || error) return nothing;
    return html`<p class=${value.refusal ? "note warn" : "muted"} role="status">
      ${value.refusal ?? storageText(value)}
    </p>`;
  }
  return { template, update: estimate.reload };
}

/** Queue a sweep's jobs, but ask first if they are large. Gives none if the answer is no. @param {Request} body */
async function sweep(body) {
  const estimate = await api.post("/jobs/estimate", { body });
  const question = { title: "Run these jobs?", text: storageText(estimate), action: "Run" };
  const asks = estimate.size > ASK_ABOVE_BYTES && !estimate.refusal;
  return asks && !(await confirm(question)) ? [] : api.post("/jobs/sweep", { body });
}

/** @param {Request} request */
export async function submit(request) {
  const { vary, ...fixed } = split(request);
  if (!Object.keys(vary).length) return go(`/job/${(await api.post("/jobs", { body: fixed })).id}`);
  if ((await sweep({ ...fixed, vary })).length) go("/jobs", { dataset: request.dataset });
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
  const jobs = await sweep(body);
  if (!jobs.length || currentRoute().path !== path) return;
  const [a, ...others] = [...(first ? [first] : []), ...jobs].map(({ id }) => id);
  // With `first`, this may be the page in sight, which has yet to learn of the new jobs.
  go(`/job/${a}/compare`, { other: others[0], with: others.slice(1).join(",") });
  if (first) reloadView();
}
