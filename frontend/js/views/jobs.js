/** Every job, kept up to date. */

import { checkControl, selectControl } from "../components/controls.js";
import { progressText, statusBadge } from "../components/job-status.js";
import { listQuery, pager, searchControl } from "../components/listing.js";
import { empty, panel, syntheticBadge } from "../components/states.js";
import { table } from "../components/table.js";
import { api } from "../lib/api.js";
import { stylesheet } from "../lib/dom.js";
import { ago, duration } from "../lib/format.js";
import { isActive, methods, methodOf, parametersOf } from "../lib/jobs.js";
import { html, nothing } from "../lib/lit.js";
import { href } from "../lib/router.js";
import { jobActions } from "./jobs/actions.js";
import { jobSelection } from "./jobs/selection.js";

/**
 * @typedef {import("../lib/jobs.js").Job} Job
 * @typedef {import("../lib/page.js").Page} Page
 */

const PAGE_SIZE = 25;
const [BUSY_MS, IDLE_MS] = [700, 4000];
const FILTERS = ["q", "status", "method", "mine", "tag", "dataset"];
const COLUMNS = [
  "Job",
  "Data",
  "Method",
  "Status",
  "Owner",
  html`<span class="visually-hidden">Actions</span>`,
];
const STATUSES = {
  "": "Any",
  "queued,running": "Active",
  succeeded: "Succeeded",
  failed: "Failed",
  cancelled: "Cancelled",
};

/** @param {Job} job */
function statusDetail(job) {
  if (isActive(job)) return progressText(job);
  if (job.damage) return job.damage;
  if (job.status !== "succeeded" || !job.started_at || !job.finished_at) return job.error;
  return `in ${duration((Date.parse(job.finished_at) - Date.parse(job.started_at)) / 1000)}`;
}

/** @param {Page} page @param {Job} job @param {() => void} changed */
function row(page, job, changed) {
  const { K, window } = parametersOf(job);
  return [
    html`<a class="job-name" href=${href(`/job/${job.id}`)}>${job.name}</a>
      ${job.tags.map((tag) => html`<a class="badge" href=${href("/jobs", { tag })}>${tag}</a> `)}
      <small class="clipped">${job.note}</small>`,
    html`${job.dataset_name} <small>${job.flux} ${job.synthetic ? syntheticBadge() : nothing}</small>`,
    html`${methodOf(job)}
      <small>${[K && `K ${K}`, window && `window ${window}`].filter(Boolean).join(", ")}</small>`,
    html`${job.damage ? html`<span class="badge bad">Damaged</span>` : statusBadge(job)}
      ${job.status === "running" ? html`<progress value=${job.progress} aria-label="Progress"></progress>` : nothing}
      <small>${statusDetail(job)}</small>`,
    html`${job.owner?.name ?? "Driftmap"}
      <small title=${new Date(job.created_at).toLocaleString()}>${ago(job.created_at)}</small>`,
    html`<div class="figure-tools">${jobActions(page, job, changed)}</div>`,
  ];
}

/** @param {Page} page */
const isFiltered = (page) => FILTERS.some((key) => page.get(key));

/** @param {Page} page @param {string[][]} titles Of the methods, by name. */
function filters(page, titles) {
  const { tag, dataset } = page.all();
  const unseen = [tag && `tag “${tag}”`, dataset && "one dataset"].filter(Boolean).join(" and ");
  const clear = html`<a class="button quiet" href="#/jobs"
    >${unseen ? `Only ${unseen}: show all` : "Show all"}</a
  >`;
  return html`<div class="toolbar">
    ${searchControl(page, "Name, tag, note or dataset")}
    ${selectControl(page, { key: "status", label: "Status", options: STATUSES, clears: ["offset"] })}
    ${selectControl(page, { key: "method", label: "Method", options: [["", "Any"], ...titles], clears: ["offset"] })}
    ${checkControl(page, { key: "mine", label: "Only mine" })} ${isFiltered(page) ? clear : nothing}
  </div>`;
}

/** @param {Page} page */
function noJobs(page) {
  if (isFiltered(page)) return empty("No job matches", "Change the search, or show all.");
  const start = page.canWrite && html`<a class="button primary" href="#/new">Start one</a>`;
  return empty("No jobs yet", "A job estimates drift and diffusion from a dataset.", start);
}

/** @param {Page} page */
export default async function show(page) {
  page.title("Jobs");
  const [all] = await Promise.all([methods(), stylesheet("/css/views/jobs.css")]);
  const titles = all.map(({ name, title }) => [name, title]);
  /** @param {{ limit: number, offset?: number }} paging @param {AbortSignal} [signal] */
  function find(paging, signal) {
    const { method, tag, dataset } = page.all();
    const status = /** @type {Job["status"][] | undefined} */ (page.get("status")?.split(","));
    return api.get("/jobs", {
      query: { ...listQuery(page), method, tag, dataset, status, ...paging },
      signal,
    });
  }
  const jobs = page.load(
    [...FILTERS, "offset"],
    async (signal) => {
      const found = await find({ limit: PAGE_SIZE }, signal);
      if (!found.items.length) page.set({ offset: null }, { replace: true });
      return { ...found, none: noJobs(page) };
    },
    { refreshAfter: ({ items }) => (items.some(isActive) ? BUSY_MS : IDLE_MS) },
  );
  const selection = jobSelection(page, FILTERS, find, jobs.reload);
  /** @param {Job[]} items */
  const list = (items) =>
    table({
      label: "Jobs",
      columns: [selection.box("Select this page", items), ...COLUMNS],
      rows: items.map((job) => [selection.box(`Select ${job.name}`, [job]), ...row(page, job, jobs.reload)]),
      keys: items.map(({ id }) => id),
    });
  return () =>
    html`<h1>Jobs</h1>
      ${filters(page, titles)}
      ${panel(
        jobs,
        (found) =>
          html`<div class="card jobs">${found.items.length ? list(found.items) : found.none}</div>
            ${pager(page, found)}${selection.bar(found)}`,
      )}`;
}
