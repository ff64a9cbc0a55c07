/** One job: its header, its progress, and then the view for its kind of result. */

import { followJob } from "../components/job-status.js";
import { empty, loading, syntheticBadge } from "../components/states.js";
import { api } from "../lib/api.js";
import { count } from "../lib/format.js";
import { element, html, stylesheet } from "../lib/html.js";
import { methods, methodTitle, parametersOf } from "../lib/jobs.js";
import { go, href, loadView, reloadView } from "../lib/router.js";
import { jobActions } from "./jobs/actions.js";

/** @typedef {import("../lib/page.js").JobPage} JobPage */

/** What a reader keeps when changing tabs. */
const SHARED_KEYS = ["time", "lat", "lon", "box", "zoom", "coefficient", "with"];

/** @param {JobPage} page */
function header(page) {
  const { job, dataset } = page;
  const { K, window, components, moment, start, end } = parametersOf(job);
  const samples = job.summary.effective_sample_size;
  const items = [
    ["Dataset", html`<a href=${href(`/datasets/${dataset.id}`)}>${dataset.name}</a>`],
    ["Variable", job.flux],
    ["Method", methodTitle(job.method)],
    ["Step", dataset.step],
    ["K", K],
    ["Window", window && count(window, "step")],
    ["Components", components],
    ["Second moment", moment === "raw" ? moment : null],
    ["From", start],
    ["Until", end],
    ["Effective sample size", typeof samples === "number" ? count(Math.round(samples)) : null],
  ].filter(([, value]) => value != null);
  const again = href("/new", { dataset: job.dataset, flux: job.flux, method: job.method, from: job.id });
  return html`<div class="page-head">
      <div class="row">
        <h1>${job.name}</h1>
        ${job.synthetic && syntheticBadge()}
        ${job.tags.map((tag) => html`<a class="badge" href=${href("/jobs", { tag })}>${tag}</a>`)}
      </div>
      <div class="figure-tools">
        ${page.canWrite && html`<a class="button quiet small" href=${again}>Change parameters</a>`}
        ${jobActions(page, job, (changed) => (changed ? reloadView() : go("/jobs", {}, { replace: true })))}
      </div>
    </div>
    <dl class="job-facts">
      ${items.map(
        ([label, value]) =>
          html`<div>
            <dt>${label}</dt>
            <dd>${value}</dd>
          </div>`,
      )}
    </dl>
    ${job.note && html`<p class="muted job-note">${job.note}</p>`}`;
}

/** @param {JobPage} page @param {import("../lib/page.js").Tab[]} tabs @param {string} chosen */
function tabBar(page, tabs, chosen) {
  const links = tabs.map(
    ({ name, label }) => element`<a aria-current=${name === chosen ? "page" : null}>${label}</a>`,
  );
  page.watch(SHARED_KEYS, () => {
    const kept = Object.fromEntries(SHARED_KEYS.map((key) => [key, page.get(key)]));
    links.forEach((link, index) =>
      link.setAttribute("href", href(`/job/${page.job.id}/${tabs[index].name}`, kept)),
    );
  });
  return html`<nav class="tabs" aria-label="Views of this job">${links}</nav>`;
}

/** @param {import("../lib/jobs.js").Job} job */
function unfinished(job) {
  if (job.status === "cancelled") return empty("This job was cancelled", "Re-run it to get its results.");
  return html`<div class="state failed card" role="alert">
    <strong>This job failed</strong>
    <p>${job.error}</p>
  </div>`;
}

/** @param {import("../lib/page.js").Page} bare */
export default async function show(bare) {
  const { signal, root, parts } = bare;
  const [job] = await Promise.all([
    api.get("/jobs/{job_id}", { path: { job_id: parts[0] }, signal }),
    methods(),
    stylesheet("/css/views/jobs.css"),
  ]);
  const dataset = await api.get("/datasets/{dataset_id}", { path: { dataset_id: job.dataset }, signal });
  const page = Object.assign(bare, { job, dataset });
  page.title(job.name);
  const head = root.appendChild(element`<div class="job-head">${header(page)}</div>`);
  const progress = root.appendChild(element`<div></div>`);
  page.job = await followJob(job, progress, signal);
  progress.remove();
  if (page.job !== job) head.replaceChildren(header(page));
  if (page.job.status !== "succeeded") return root.append(unfinished(page.job));

  const waiting = root.appendChild(loading());
  await showResult(page, head).finally(() => waiting.remove());
}

/** @param {JobPage} page @param {HTMLElement} head */
async function showResult(page, head) {
  const { job, parts, signal } = page;
  let view = await loadView(job.kind);
  const tabs = view.tabs?.filter(({ when }) => when?.(page) ?? true) ?? [];
  if (tabs.length) {
    const { name } = tabs.find((tab) => tab.name === parts[1]) ?? tabs[0];
    head.append(tabBar(page, tabs, name));
    view = await loadView(name);
  }
  signal.throwIfAborted();
  await view.default?.(page);
}
