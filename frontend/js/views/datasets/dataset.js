/** One dataset: its import's progress, the question that stopped it, or its preview. */

import { followImport, progressState } from "../../components/job-status.js";
import { opening, syntheticBadge } from "../../components/states.js";
import { table } from "../../components/table.js";
import { api } from "../../lib/api.js";
import { ago, bytes, count, percent } from "../../lib/format.js";
import { html, nothing, redraw } from "../../lib/lit.js";
import { go, href } from "../../lib/router.js";
import { datasetActions, hasQuestion, importBadge } from "./actions.js";
import { retryForm } from "./derive.js";
import { preview } from "./preview.js";

/**
 * @typedef {import("./actions.js").Dataset} Dataset
 * @typedef {import("../../lib/page.js").Page} Page
 */

const ORIGINS = { upload: "Uploaded", server: "Imported from the server's disk", synthetic: "Generated" };

/** @param {Page} page @param {Dataset} dataset @param {(latest: Dataset) => void} changed */
function head(page, dataset, changed) {
  const { name, synthetic, status, source, owner, created_at, note, damage, error } = dataset;
  const actions = datasetActions(page, dataset, { changed, deleted: () => go("/datasets") });
  return html`<div class="page-head">
      <div class="row">
        <h1>${name}</h1>
        ${synthetic ? syntheticBadge() : nothing}${status === "ready" && !damage ? nothing : importBadge(dataset)}
      </div>
      <div class="row">${actions}</div>
    </div>
    <p class="muted">
      <a href=${href("/datasets")}>All datasets</a> · ${ORIGINS[source]}${owner && ` by ${owner.name}`},
      ${ago(created_at)}
    </p>
    ${damage && html`<p class="note bad" role="alert">${error ?? damage}</p>`}
    ${note && html`<p class="dataset-note">${note}</p>`}`;
}

/** @param {Page} page @param {Dataset} dataset */
async function failure(page, dataset) {
  const { error, source } = dataset;
  const asks = hasQuestion(dataset);
  const retry = page.canWrite && source !== "synthetic" ? await retryForm(page, dataset) : undefined;
  return () =>
    html`<section class="card stack import-failure">
      <h2>${asks ? "The import needs an answer" : "The import failed"}</h2>
      <p class="note ${asks ? "warn" : "bad"}" role="alert">${error}</p>
      ${retry?.()}
    </section>`;
}

/** @param {Dataset} dataset */
function provenance({ files, options, checksum }) {
  const total = bytes(files.reduce((sum, { size }) => sum + size, 0));
  const rows = files.map(({ name, size }) => [name, bytes(size)]);
  return html`<details class="card">
    <summary>
      ${files.length ? `${count(files.length, "original file")} (${total}) and options` : "The generator's parameters"}
    </summary>
    <div class="stack">
      ${files.length ? table({ label: "Original files", columns: ["File", "Size"], rows }) : nothing}
      <pre>
${JSON.stringify(options, (key, value) => (key === "regrid" && value?.lat ? `${value.name ?? "A grid"}: ${value.lat.length} × ${value.lon.length} cells` : value), 2)}</pre>
      ${checksum && html`<small class="checksum">Checksum: ${checksum}</small>`}
    </div>
  </details>`;
}

/** @param {Page} page @param {string} id */
export async function showDataset(page, id) {
  const dataset = await api.get("/datasets/{dataset_id}", { path: { dataset_id: id }, signal: page.signal });
  page.title(dataset.name);
  /** @param {Dataset} latest */
  function update(latest) {
    page.title(Object.assign(dataset, latest).name);
    redraw();
  }
  const body = opening(page, async (signal, showProgress) => {
    /** @param {Dataset} latest */
    function show(latest) {
      update(latest);
      const text = `${percent(latest.progress)}. You can leave this page: the import goes on.`;
      showProgress(progressState(latest, "Reading the data", text));
    }
    if (dataset.status === "importing") {
      show(dataset);
      update(await followImport(id, show, signal));
    }
    const content = await (dataset.status === "ready" ? preview(page, dataset) : failure(page, dataset));
    return () => html`${content()}${provenance(dataset)}`;
  });
  return () =>
    html`<header class="dataset-head">${head(page, dataset, update)}</header>
      ${body()}`;
}
