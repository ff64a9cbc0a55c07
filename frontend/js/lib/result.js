/** A finished job's description, and its routes under its kind's own path and words. */

import { api, apiUrl, send } from "./api.js";
import { stylesheet } from "./dom.js";
import { geography } from "./geography.js";

/**
 * @typedef {Awaited<ReturnType<typeof openResult>>} ResultPage
 * @typedef {import("./router.js").Params} Params
 */

/** Add `result`, the description, and `ground`, the coast and land. @param {import("./page.js").JobPage} page */
export async function openResult(page) {
  const [result, ground] = await Promise.all([
    api.get("/jobs/{job_id}/result", { path: { job_id: page.job.id }, signal: page.signal }),
    page.dataset.is_grid ? geography(page.job.dataset, page.job.flux) : undefined,
    stylesheet("/css/views/maps.css"),
  ]);
  return Object.assign(page, { result, ground });
}

/** This kind's name for a query parameter, such as "quantity". @param {ResultPage} page @param {string} name */
export const word = (page, name) => page.result.spelling[name] ?? name;

/** @param {ResultPage} page @param {string} name */
export const tableNamed = (page, name) => page.result.tables.find((table) => table.name === name);

/** @param {ResultPage} page @param {string} route Under the kind's path. @param {Params} query */
export const resultUrl = (page, route, query, job = page.job.id) =>
  apiUrl(`/jobs/{job}${page.result.path}/${route}`, { path: { job }, query });

/**
 * One of the tables that all gridded kinds share, of the page's job or another of its kind.
 * @template {"limits" | "locate" | "point" | "significance"} Name
 * @param {ResultPage} page @param {Name} name @param {Params} query @param {{ job?: string, signal?: AbortSignal }} [options]
 * @returns {Promise<import("./api.js").Answer<import("./api.js").Routes[`/jobs/{job_id}/${Name}`]["get"]>>}
 */
export const getTable = async (page, name, query, { job, signal = page.signal } = {}) =>
  (await send(resultUrl(page, name, query, job), { signal })).json();
