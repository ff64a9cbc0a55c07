/** The team's datasets, under the ways to add one. */

import { checkControl, field } from "../../components/old/controls.js";
import { panel } from "../../components/old/panel.js";
import { attempt, empty, syntheticBadge } from "../../components/states.js";
import { table } from "../../components/table.js";
import { api } from "../../lib/api.js";
import { ago, count } from "../../lib/format.js";
import { element, find, html, nodes } from "../../lib/html.js";
import { href } from "../../lib/router.js";
import { datasetActions, importBadge, nextStep } from "./actions.js";
import { shape, span } from "./describe.js";
import { generate, importFromServer } from "./sources.js";
import { uploadCard } from "./upload.js";

/** @typedef {import("../../lib/page.js").Page} Page */

const PAGE_SIZE = 20;
const REFRESH_MS = 1500;

/** @param {Page} page @param {import("./actions.js").Dataset} dataset @param {() => void} refresh */
function row(page, dataset, refresh) {
  const isReady = dataset.status === "ready";
  const names = dataset.variables.map(({ name }) => name);
  const next = nextStep(dataset);
  const progress = dataset.status === "importing" && ` ${Math.floor(100 * dataset.progress)}%`;
  return [
    element`<div class="dataset-name">
      <a href=${href(`/datasets/${dataset.id}`)}>${dataset.name}</a> ${dataset.synthetic && syntheticBadge()}
      <small>${names.slice(0, 4).join(", ")}${names.length > 4 && ` and ${names.length - 4} more`}</small>
    </div>`,
    isReady
      ? element`<div class="unit">${shape(dataset)}<br /><small>${span(dataset)}</small></div>`
      : html`${importBadge(dataset)}${progress}`,
    element`<div class="owner">${dataset.owner?.name ?? "–"}<br /><small>${ago(dataset.created_at)}</small></div>`,
    dataset.job_count > 0
      ? element`<a href=${href("/jobs", { dataset: dataset.id })}>${count(dataset.job_count, "job")}</a>`
      : "–",
    element`<div class="row-actions">
      ${isReady && page.canWrite && element`<a class="button small" href=${next.link} aria-label="${next.short} ${dataset.name}">${next.short}</a>`}
      ${datasetActions(page, dataset, { deleted: refresh })}
    </div>`,
  ];
}

/** @param {Page} page @param {() => void} refresh @param {AbortSignal} signal */
async function listing(page, refresh, signal) {
  const offset = Math.max(0, Math.floor(page.number("offset") ?? 0));
  const q = page.get("q") ?? undefined;
  const owner = page.get("mine") ? page.me.id : undefined;
  const { items, total } = await api.get("/datasets", {
    query: { q, owner, offset, limit: PAGE_SIZE },
    signal,
  });
  if (!items.length && offset) page.set({ offset: null }, { replace: true });
  if (!items.length) {
    if (q || owner) return empty("No dataset matches", "Try other words, or show other people's too.");
    return empty(
      "No datasets yet",
      page.canWrite ? "Drop your files above, or generate synthetic data." : "",
    );
  }
  if (items.some(({ status }) => status === "importing")) setTimeout(refresh, REFRESH_MS);
  /** @param {string} label @param {number} to */
  const turn = (label, to) =>
    element`<button type="button" disabled=${to <= -PAGE_SIZE || to >= total} onclick=${() => page.set({ offset: Math.max(0, to) || null })}>${label}</button>`;
  const columns = ["Name", "Contents", "Owner", "Results", "Actions"];
  return [
    element`<div class="card dataset-list">${table({ label: "Datasets", columns, rows: items.map((item) => row(page, item, refresh)) })}</div>`,
    total > items.length &&
      element`<nav class="row" aria-label="Pages">
        ${turn("Newer", offset - PAGE_SIZE)}${turn("Older", offset + PAGE_SIZE)}
        <span class="muted">${offset + 1} to ${offset + items.length} of ${count(total)}</span>
      </nav>`,
  ];
}

/** @param {Page} page */
export async function showList(page) {
  page.title("Datasets");
  const results = element`<div class="stack"></div>`;
  /** @param {AbortSignal} signal */
  async function draw(signal) {
    const content = await listing(page, () => signal.aborted || attempt(() => draw(signal)), signal);
    results.replaceChildren(...nodes(content));
    return results;
  }
  const search = find(
    html`<input type="search" size="32" placeholder="Name, note or owner" />`,
    "input",
    HTMLInputElement,
  );
  search.oninput = () => page.set({ q: search.value, offset: null }, { replace: true });
  page.watch(["q"], () => search.value === (page.get("q") ?? "") || (search.value = page.get("q") ?? ""));
  /** @param {string} label @param {() => unknown} action */
  const button = (label, action) =>
    element`<button type="button" onclick=${() => attempt(action)}>${label}</button>`;
  const filters = element`<div class="toolbar">${field("Search", search)}${checkControl(page, { key: "mine", label: "Only mine" })}</div>`;
  page.root.append(
    html`<div class="page-head">
        <h1>Datasets</h1>
        <div class="row">
          ${page.canWrite && button("Generate synthetic data", generate)}
          ${page.me.role === "administrator" && button("Import from the server's disk", importFromServer)}
        </div>
      </div>
      ${page.canWrite && (await uploadCard(page))}${filters}${panel(page, ["q", "mine", "offset"], draw)}`,
  );
}
