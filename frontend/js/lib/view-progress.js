/** The progress of the tables and figures that workers are computing for this page. */

import { percent } from "./format.js";
import { setNotice } from "./notices.js";

/** @typedef {import("./api.js").Schemas["ViewProgress"]} ViewProgress */

const ASK_EVERY_MS = 500;
const OF_A_JOB = /^\/api\/v1\/jobs\/[^/?]+\//;

/** The requests for views that have no answer yet. @type {Set<{ url: string, job: string }>} */
const pending = new Set();
let asking = false;

/** @param {ViewProgress[]} views @returns {import("./notices.js").Notice | undefined} */
function describe(views) {
  const [first] = views;
  if (!first || first.stalled) return first && { text: String(first.stalled) };
  const running = views.find(({ status }) => status === "running");
  const subject = views.length > 1 ? `${views.length} views` : "this view";
  if (!running) return { text: `Waiting for a free worker to compute ${subject}` };
  const { passes = 0, progress = 0 } = running;
  if (!passes) return { text: `Computing ${subject}…` };
  const pass = passes > 1 ? `, pass ${passes}` : "";
  return { text: `Computing ${subject}${pass}: ${percent(progress)}`, progress };
}

/** A failure is left to the view's own request to report. @param {string} job @returns {Promise<ViewProgress[]>} */
const viewsOf = (job) =>
  fetch(`${job}views`)
    .then((response) => (response.ok ? response.json() : []))
    .catch(() => []);

async function keepAsking() {
  asking = true;
  while (pending.size) {
    const waited = [...pending];
    await new Promise((done) => setTimeout(done, ASK_EVERY_MS));
    const jobs = new Set(waited.filter((request) => pending.has(request)).map(({ job }) => job));
    const views = (await Promise.all([...jobs].map(viewsOf))).flat();
    const own = new Set([...pending].map(({ url }) => url));
    setNotice(pending, describe(views.filter(({ address }) => own.has(address))));
  }
  asking = false;
}

/** Show the progress of a GET, if it is for a view and takes a while. @param {string} url @param {Promise<unknown>} answer */
export async function showViewProgress(url, answer) {
  const job = url.match(OF_A_JOB)?.[0];
  if (!job) return;
  const request = { url, job };
  pending.add(request);
  if (!asking) void keepAsking();
  await Promise.allSettled([answer]);
  pending.delete(request);
  if (!pending.size) setNotice(pending);
}
