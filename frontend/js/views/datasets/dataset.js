/** One dataset: its import's progress, the question that stopped it, or its preview. */

import { progressState } from "../../components/job-status.js";
import { syntheticBadge } from "../../components/states.js";
import { table } from "../../components/table.js";
import { api, poll } from "../../lib/api.js";
import { ago, bytes, count } from "../../lib/format.js";
import { element, html, nodes } from "../../lib/html.js";
import { go, href, reloadView } from "../../lib/router.js";
import { datasetActions, hasQuestion, importBadge } from "./actions.js";
import { retryForm } from "./derive.js";
import { preview } from "./preview.js";

/**
 * @typedef {import("./actions.js").Dataset} Dataset
 * @typedef {import("../../lib/page.js").Page} Page
 */

const ORIGINS = { upload: "Uploaded", server: "Imported from the server's disk", synthetic: "Generated" };

/** @param {Page} page @param {Dataset} dataset */
function head(page, dataset) {
  const { name, synthetic, status, source, owner, created_at, note } = dataset;
  const actions = datasetActions(page, dataset, { changed: reloadView, deleted: () => go("/datasets") });
  return html`<div class="page-head">
      <div class="row">
        <h1>${name}</h1>
        ${synthetic && syntheticBadge()}${status !== "ready" && importBadge(dataset)}
      </div>
      <div class="row">${actions}</div>
    </div>
    <p class="muted">
      <a href=${href("/datasets")}>All datasets</a> · ${ORIGINS[source]}${owner && ` by ${owner.name}`},
      ${ago(created_at)}
    </p>
    ${note && element`<p class="dataset-note">${note}</p>`}`;
}

/** @param {Page} page @param {Dataset} dataset */
async function failure(page, dataset) {
  const { error, source } = dataset;
  const asks = hasQuestion(dataset);
  return element`<section class="card stack import-failure">
    <h2>${asks ? "The import needs an answer" : "The import failed"}</h2>
    <p class="note ${asks ? "warn" : "bad"}" role="alert">${error}</p>
    ${page.canWrite && source !== "synthetic" && (await retryForm(page, dataset))}
  </section>`;
}

/** @param {Dataset} dataset */
function provenance({ files, options, checksum }) {
  const total = bytes(files.reduce((sum, { size }) => sum + size, 0));
  const rows = files.map(({ name, size }) => [name, bytes(size)]);
  return element`<details class="card">
    <summary>${files.length ? `${count(files.length, "original file")} (${total}) and options` : "The generator's parameters"}</summary>
    <div class="stack">
      ${files.length > 0 && table({ label: "Original files", columns: ["File", "Size"], rows })}
      <pre>${JSON.stringify(options, null, 2)}</pre>
      ${checksum && element`<small class="checksum">Checksum: ${checksum}</small>`}
    </div>
  </details>`;
}

/** @param {Page} page @param {string} id */
export async function showDataset(page, id) {
  /** @param {number} wait */
  const load = (wait) =>
    api.get("/datasets/{dataset_id}", { path: { dataset_id: id }, query: { wait }, signal: page.signal });
  let dataset = await load(0);
  page.title(dataset.name);
  const heading = element`<header class="dataset-head">${head(page, dataset)}</header>`;
  const body = element`<div class="stack"></div>`;
  page.root.append(heading, body);

  /** @param {Dataset} latest */
  function ended({ status, progress }) {
    const text = `${Math.floor(100 * progress)}%. You can leave this page: the import goes on.`;
    if (status === "importing")
      body.replaceChildren(...nodes(progressState("Reading the data", progress, text)));
    return status !== "importing";
  }
  if (!ended(dataset)) {
    dataset = await poll(() => load(0.5), ended, page.signal);
    heading.replaceChildren(head(page, dataset));
  }
  const content = await (dataset.status === "ready" ? preview(page, dataset) : failure(page, dataset));
  body.replaceChildren(content, provenance(dataset));
}
