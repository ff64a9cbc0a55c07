/** One job: its header, its progress, and then the view for its kind of result. */

import { followJob } from "../components/job-status.js";
import { empty, opening, syntheticBadge } from "../components/states.js";
import { api } from "../lib/api.js";
import { reveal, stylesheet } from "../lib/dom.js";
import { count, shortTimes } from "../lib/format.js";
import { methods, methodOf, parametersOf } from "../lib/jobs.js";
import { html, nothing, redraw } from "../lib/lit.js";
import { openResult } from "../lib/result.js";
import { go, href, loadView, reloadView } from "../lib/router.js";
import { jobActions } from "./jobs/actions.js";
import { methodsButton } from "./jobs/methods-paragraph.js";
import { quantityKeys } from "./maps/controls.js";
import { PERIOD_KEYS } from "./maps/period.js";

/**
 * @typedef {import("../lib/page.js").JobPage} JobPage
 * @typedef {import("../lib/page.js").Tab} Tab
 */

/** What a reader keeps when changing tabs, besides the quantity. */
const SHARED_KEYS = [
  ...PERIOD_KEYS,
  "lat",
  "lon",
  "box",
  "zoom",
  "with",
  "projection",
  "colours",
  "contours",
  "variable",
  "leads",
];
/** The kinds of result that have a view of their name. Any other gets views/result.js. */
const OWN_PAGES = ["field", "cells", "forecast", "series", "mixture", "system"];

/** @param {JobPage} page @param {import("../lib/api.js").Schemas["ResultDescription"]} [result] */
function header(page, result) {
  const check = result?.summary.Check;
  const { job, dataset } = page;
  const { K, window, components, moment, start, end, months } = parametersOf(job);
  /** @param {string} variable */
  function described(variable) {
    const longName = dataset.variables.find(({ name }) => name === variable)?.long_name;
    return longName && longName !== variable ? `${variable}: ${longName}` : variable;
  }
  const samples = job.summary.effective_sample_size;
  const items = [
    ["Dataset", html`<a href=${href(`/datasets/${dataset.id}`)}>${dataset.name}</a>`],
    Array.isArray(result?.variables) && result.variables.length > 1
      ? ["Variables", result.variables.join(", ")]
      : ["Variable", described(job.flux)],
    ["Second variable", typeof result?.y === "string" ? described(result.y) : null],
    [
      "Method",
      methodOf(job) + (job.resolved && job.resolved.method !== job.method ? ", chosen automatically" : ""),
    ],
    ["Step", dataset.step],
    ["K", K],
    ["Window", window && count(window, "step")],
    ["Components", components],
    ["Second moment", moment === "raw" ? moment : null],
    ["From", start && shortTimes(dataset)(start)],
    ["Until", end && shortTimes(dataset)(end)],
    ["Months", months],
    ["Effective sample size", typeof samples === "number" ? count(Math.round(samples)) : null],
  ].filter(([, value]) => value != null);
  const again = href("/new", { dataset: job.dataset, flux: job.flux, method: job.method, from: job.id });
  return html`<div class="page-head">
      <div class="row">
        <h1>${job.name}</h1>
        ${job.synthetic ? syntheticBadge() : nothing}
        ${job.tags.map((tag) => html`<a class="badge" href=${href("/jobs", { tag })}>${tag}</a>`)}
      </div>
      <div class="figure-tools">
        ${methodsButton(job)}
        ${page.canWrite ? html`<a class="button quiet small" href=${again}>Change parameters</a>` : nothing}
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
    ${check ? html`<p class="job-check">${check}</p>` : nothing}
    ${job.note ? html`<p class="muted job-note">${job.note}</p>` : nothing}`;
}

/** @param {JobPage} page @param {Tab[]} tabs */
const chosenTab = (page, tabs) => tabs.find(({ name }) => name === page.parts[1]) ?? tabs[0];

/** @param {JobPage} page @param {Tab[]} tabs */
function tabBar(page, tabs) {
  const kept = page.pick([...SHARED_KEYS, ...quantityKeys(/** @type {any} */ (page))]);
  const link = (/** @type {Tab} */ tab) =>
    html`<a
      href=${href(`/job/${page.job.id}/${tab.name}`, kept)}
      aria-current=${tab === chosenTab(page, tabs) ? "page" : nothing}
      >${tab.label}</a
    >`;
  return html`<nav class="tabs" aria-label="Views of this job">${tabs.map(link)}</nav>`;
}

/** Go to the heading that the address names in `section`. @param {JobPage} page */
function showSection(page) {
  const headings = [...page.root.querySelectorAll("h2")];
  const heading = headings.find(({ textContent }) => textContent?.trim() === page.get("section"));
  if (!heading) return;
  reveal(Object.assign(heading, { tabIndex: -1 }));
  heading.scrollIntoView();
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
  const { signal, parts } = bare;
  const [job] = await Promise.all([
    api.get("/jobs/{job_id}", { path: { job_id: parts[0] }, signal }),
    methods(),
    stylesheet("/css/views/jobs.css"),
  ]);
  const dataset = await api.get("/datasets/{dataset_id}", { path: { dataset_id: job.dataset }, signal });
  const page = Object.assign(bare, { job, dataset });
  page.title(job.name);
  /** @type {Tab[]} */
  let tabs = [];
  /** @type {Parameters<typeof header>[1]} */
  let description;
  const result = opening(page, async (signal, showProgress) => {
    page.job = await followJob(job, showProgress, signal);
    if (page.job.status !== "succeeded") return () => unfinished(page.job);
    const [view, opened] = await Promise.all([
      loadView(OWN_PAGES.includes(job.kind) ? job.kind : "result"),
      openResult(page),
    ]);
    if (!view.tabs) {
      const drawn = await view.default?.(opened);
      setTimeout(() => showSection(page)); // once it is drawn
      return drawn;
    }
    tabs = view.tabs.filter(({ when }) => when?.(opened) ?? true);
    description = opened.result;
    redraw();
    const tab = chosenTab(page, tabs);
    const show = tab.show ?? (await loadView(tab.name)).default;
    signal.throwIfAborted();
    return show?.(opened);
  });
  return () =>
    html`<div class="job-head">
        ${header(page, description)}${tabs.length > 1 ? tabBar(page, tabs) : nothing}
      </div>
      ${result()}`;
}
