/** The team's datasets, under the ways to add one. */

import { checkControl } from "../../components/controls.js";
import { button } from "../../components/form.js";
import { listQuery, pager, searchControl } from "../../components/listing.js";
import { empty, panel, syntheticBadge } from "../../components/states.js";
import { table } from "../../components/table.js";
import { api } from "../../lib/api.js";
import { ago, count, percent } from "../../lib/format.js";
import { html, nothing } from "../../lib/lit.js";
import { href } from "../../lib/router.js";
import { datasetActions, importBadge, nextStep } from "./actions.js";
import { shape, span } from "./describe.js";
import { generate, importFromServer } from "./sources.js";
import { uploadCard } from "./upload.js";

/** @typedef {import("../../lib/page.js").Page} Page */

const PAGE_SIZE = 20;
const REFRESH_MS = 1500;
const COLUMNS = ["Name", "Contents", "Owner", "Results", "Actions"];

/** @param {Page} page @param {import("./actions.js").Dataset} dataset @param {() => void} refresh */
function row(page, dataset, refresh) {
  const isReady = dataset.status === "ready" && !dataset.damage;
  const names = dataset.variables.map(({ name }) => name);
  const next = nextStep(dataset);
  const progress = dataset.status === "importing" ? ` ${percent(dataset.progress)}` : "";
  return [
    html`<div class="dataset-name">
      <a href=${href(`/datasets/${dataset.id}`)}>${dataset.name}</a>
      ${dataset.synthetic ? syntheticBadge() : nothing}
      <small>${names.slice(0, 4).join(", ")}${names.length > 4 ? ` and ${names.length - 4} more` : ""}</small>
    </div>`,
    isReady
      ? html`<div class="unit">${shape(dataset)}<br /><small>${span(dataset)}</small></div>`
      : html`${importBadge(dataset)}${progress}`,
    html`<div class="owner">
      ${dataset.owner?.name ?? "–"}<br /><small>${ago(dataset.created_at)}</small>
    </div>`,
    dataset.job_count > 0
      ? html`<a href=${href("/jobs", { dataset: dataset.id })}>${count(dataset.job_count, "job")}</a>`
      : "–",
    html`<div class="row-actions">
      ${isReady && page.canWrite ? html`<a class="button small" href=${next.link} aria-label="${next.short} ${dataset.name}">${next.short}</a>` : nothing}
      ${datasetActions(page, dataset, { deleted: refresh })}
    </div>`,
  ];
}

/** @param {Page} page */
const noDatasets = (page) =>
  page.get("q") || page.get("mine")
    ? empty("No dataset matches", "Try other words, or show other people's too.")
    : empty("No datasets yet", page.canWrite && "Drop your files above, or generate synthetic data.");

/** @param {Page} page */
export async function showList(page) {
  page.title("Datasets");
  const datasets = page.load(
    ["q", "mine", "offset"],
    async (signal) => {
      const found = await api.get("/datasets", { query: { ...listQuery(page), limit: PAGE_SIZE }, signal });
      if (!found.items.length) page.set({ offset: null }, { replace: true });
      return { ...found, none: noDatasets(page) };
    },
    { refreshAfter: ({ items }) => items.some(({ status }) => status === "importing") && REFRESH_MS },
  );
  /** @param {import("./actions.js").Dataset[]} items */
  function list(items) {
    const rows = items.map((dataset) => row(page, dataset, datasets.reload));
    return html`<div class="card dataset-list">
      ${table({ label: "Datasets", columns: COLUMNS, rows, keys: items.map(({ id }) => id) })}
    </div>`;
  }
  const upload = page.canWrite ? await uploadCard(page) : undefined;
  return () =>
    html`<div class="page-head">
        <h1>Datasets</h1>
        <div class="row">
          ${page.canWrite ? button("Generate synthetic data", generate) : nothing}
          ${page.me.role === "administrator" ? button("Import from the server's disk", importFromServer) : nothing}
        </div>
      </div>
      ${upload?.()}
      <div class="toolbar">
        ${searchControl(page, "Name, note or owner")}${checkControl(page, { key: "mine", label: "Only mine" })}
      </div>
      ${panel(datasets, (found) => (found.items.length ? [list(found.items), pager(page, found)] : found.none))}`;
}
