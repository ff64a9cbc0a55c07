/** Every job, kept up to date. */

import { checkControl, field, selectControl } from "../components/old/controls.js";
import { progressText, statusBadge } from "../components/job-status.js";
import { empty, messageOf, syntheticBadge } from "../components/states.js";
import { api, sleep } from "../lib/api.js";
import { ago, count, duration } from "../lib/format.js";
import { element, find, html, stylesheet, nodes } from "../lib/html.js";
import { isActive, methods, methodTitle, parametersOf } from "../lib/jobs.js";
import { href } from "../lib/router.js";
import { jobActions } from "./jobs/actions.js";

/**
 * @typedef {import("../lib/jobs.js").Job} Job
 * @typedef {import("../lib/page.js").Page} Page
 */

const PAGE_SIZE = 25;
const [BUSY_MS, IDLE_MS] = [700, 4000];
const FILTERS = ["q", "status", "method", "mine", "tag", "dataset"];
const STATUSES = {
  "": "Any",
  "queued,running": "Active",
  succeeded: "Succeeded",
  failed: "Failed",
  cancelled: "Cancelled",
};

/** @param {Job} job */
function statusOf(job) {
  const took =
    job.started_at && job.finished_at && (Date.parse(job.finished_at) - Date.parse(job.started_at)) / 1000;
  const detail = isActive(job)
    ? progressText(job)
    : job.error || (job.status === "succeeded" && took && `in ${duration(took)}`);
  return html`${statusBadge(job)}
    ${job.status === "running" && html`<progress value=${job.progress} aria-label="Progress"></progress>`}
    <small>${detail}</small>`;
}

/** @param {Page} page @param {Job} job @param {() => void} changed */
function row(page, job, changed) {
  const { K, window } = parametersOf(job);
  return element`<tr>
    <td>
      <a class="job-name" href=${href(`/job/${job.id}`)}>${job.name}</a>
      ${job.tags.map((tag) => html`<a class="badge" href=${href("/jobs", { tag })}>${tag}</a> `)}
      <small class="clipped">${job.note}</small>
    </td>
    <td>${job.dataset_name} <small>${job.flux} ${job.synthetic && syntheticBadge()}</small></td>
    <td>${methodTitle(job.method)} <small>${[K && `K ${K}`, window && `window ${window}`].filter(Boolean).join(", ")}</small></td>
    <td class="job-status"></td>
    <td class="job-owner">${job.owner?.name ?? "Driftmap"} <small title=${new Date(job.created_at).toLocaleString()}></small></td>
    <td><div class="figure-tools">${jobActions(page, job, changed)}</div></td>
  </tr>`;
}

/** Rows that have not changed stay in place, so that the keyboard's focus survives each update. @param {Page} page @param {() => void} changed */
function liveRows(page, changed) {
  const body = document.createElement("tbody");
  /** @type {Map<string, HTMLElement>} */
  let rows = new Map();
  return {
    body,
    /** @param {Job[]} jobs */
    update(jobs) {
      const next = new Map();
      for (const job of jobs) {
        const key = JSON.stringify([job.id, job.name, job.tags, job.note, job.resolved, job.status]);
        const line = rows.get(key) ?? row(page, job, changed);
        find(line, ".job-status").replaceChildren(statusOf(job));
        find(line, ".job-owner small").textContent = ago(job.created_at);
        next.set(key, line);
      }
      for (const [key, line] of rows) if (!next.has(key)) line.remove();
      [...next.values()].forEach(
        (line, index) => body.children[index] === line || body.insertBefore(line, body.children[index]),
      );
      rows = next;
    },
  };
}

/** @param {Page} page */
function queryOf(page) {
  const [q, method, tag, dataset] = ["q", "method", "tag", "dataset"].map(
    (key) => page.get(key) ?? undefined,
  );
  const status = /** @type {Job["status"][] | undefined} */ (page.get("status")?.split(","));
  return {
    q,
    method,
    tag,
    dataset,
    status,
    owner: page.get("mine") ? page.me.id : undefined,
    limit: PAGE_SIZE,
    offset: page.number("offset") ?? 0,
  };
}

/** @param {Page} page */
function filters(page, /** @type {Awaited<ReturnType<typeof methods>>} */ all) {
  const search = find(
    html`<input type="search" size="32" placeholder="Name, tag, note or dataset" />`,
    "input",
    HTMLInputElement,
  );
  search.oninput = () => page.set({ q: search.value, offset: null }, { replace: true });
  const clear = element`<a class="button quiet" href="#/jobs"></a>`;
  page.watch(FILTERS, () => {
    if (search.value !== (page.get("q") ?? "")) search.value = page.get("q") ?? "";
    const hidden = [
      page.get("tag") && `tag “${page.get("tag")}”`,
      page.get("dataset") && "one dataset",
    ].filter(Boolean);
    clear.textContent = hidden.length ? `Only ${hidden.join(" and ")}: show all` : "Show all";
    clear.hidden = !FILTERS.some((key) => page.get(key));
  });
  const titles = all.map(({ name, title }) => [name, title]);
  return html`<div class="toolbar">
    ${field("Search", search)}
    ${selectControl(page, { key: "status", label: "Status", options: STATUSES, clears: ["offset"] })}
    ${selectControl(page, { key: "method", label: "Method", options: [["", "Any"], ...titles], clears: ["offset"] })}
    ${checkControl(page, { key: "mine", label: "Only mine" })} ${clear}
  </div>`;
}

/** @param {Page} page */
export default async function show(page) {
  page.title("Jobs");
  const [all] = await Promise.all([methods(), stylesheet("/css/views/jobs.css")]);
  let wake = () => {};
  const rows = liveRows(page, () => wake());
  const columns = ["Job", "Data", "Method", "Status", "Owner"].map(
    (name) => html`<th scope="col">${name}</th>`,
  );
  const list = element`<div class="table-scroll" hidden><table class="jobs" aria-label="Jobs">
    <thead><tr>${columns}<th scope="col"><span class="visually-hidden">Actions</span></th></tr></thead>${rows.body}
  </table></div>`;
  const problem = element`<p class="note bad" role="alert" hidden></p>`;
  const nothing = element`<div></div>`;
  const position = element`<small></small>`;
  const [newer, older] = [
    ["Newer", -PAGE_SIZE],
    ["Older", PAGE_SIZE],
  ].map(([label, by]) => {
    const turn = () => page.set({ offset: Math.max(0, queryOf(page).offset + +by) || null });
    return element`<button type="button" onclick=${turn} hidden>${label}</button>`;
  });
  const card = element`<div class="card">${problem}${list}${nothing}</div>`;
  page.root.append(
    html`<h1>Jobs</h1>
      ${filters(page, all)}${card}
      <div class="row">${position}${newer}${older}</div>`,
  );

  /** @param {AbortSignal} signal */
  async function refresh(signal) {
    const { items, total, offset } = await api.get("/jobs", { query: queryOf(page), signal });
    if (!items.length && offset) page.set({ offset: null }, { replace: true });
    rows.update(items);
    nothing.hidden = !(list.hidden = !items.length);
    position.textContent =
      total > items.length ? `${offset + 1}–${offset + items.length} of ${count(total, "job")}` : "";
    [newer.hidden, older.hidden] = [!offset, offset + items.length >= total];
    return items.some(isActive);
  }

  page.watch([...FILTERS, "offset"], async (signal) => {
    card.ariaBusy = "true";
    nothing.hidden = true;
    nothing.replaceChildren(
      ...nodes(
        FILTERS.some((key) => page.get(key))
          ? empty("No job matches", "Change the search, or show all.")
          : empty(
              "No jobs yet",
              "A job estimates drift and diffusion from a dataset.",
              page.canWrite && html`<a class="button primary" href="#/new">Start one</a>`,
            ),
      ),
    );
    while (!signal.aborted) {
      let busy = false;
      try {
        if (!document.hidden || card.ariaBusy) busy = await refresh(signal);
        problem.hidden = true;
      } catch (error) {
        if (signal.aborted) return;
        Object.assign(problem, { textContent: messageOf(error), hidden: false });
      }
      card.ariaBusy = null;
      await Promise.race([sleep(busy ? BUSY_MS : IDLE_MS), new Promise((done) => (wake = () => done(null)))]);
    }
  });
}
