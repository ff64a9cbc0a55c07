/** What can be done to a dataset, from the list or from its own page. */

import { inputField, textField } from "../../components/controls.js";
import { confirm, editDialog } from "../../components/dialog.js";
import { actionButton } from "../../components/form.js";
import { stalledBadge } from "../../components/job-status.js";
import { api } from "../../lib/api.js";
import { sentence } from "../../lib/format.js";
import { html, nothing } from "../../lib/lit.js";
import { href, reloadView } from "../../lib/router.js";
import { mayChange, whose } from "../jobs/actions.js";

/**
 * @typedef {import("../../lib/api.js").Schemas["Dataset"]} Dataset
 * @typedef {import("../../lib/page.js").Page} Page
 */

const TONES = { importing: "active", ready: "good", failed: "bad" };

/** Whether an option would settle a failed import, rather than other files. @param {Dataset} dataset */
export const hasQuestion = ({ error_field }) => Boolean(error_field) && error_field !== "files";

/** @param {Dataset} dataset */
export function importBadge(dataset) {
  const { status } = dataset;
  if (dataset.stalled) return stalledBadge();
  if (dataset.damage) return html`<span class="badge bad">Damaged</span>`;
  if (hasQuestion(dataset)) return html`<span class="badge warn">Needs an answer</span>`;
  return html`<span class="badge ${TONES[status]}">${sentence(status)}</span>`;
}

/** A member may not take other people's results away. @param {Page} page @param {Dataset} dataset */
const mayDelete = ({ me }, { job_owners }) =>
  me.role === "administrator" || job_owners.every(({ id }) => id === me.id);

/** Where its analysis starts. @param {Dataset} dataset */
export function nextStep({ id, is_grid }) {
  return is_grid
    ? { label: "Estimate drift and diffusion", short: "Estimate", link: href("/new", { dataset: id }) }
    : { label: "Model this series", short: "Model", link: href("/series", { dataset: id }) };
}

/** @param {Dataset} dataset @param {(dataset: Dataset) => void} changed */
function edit({ id, name, note }, changed) {
  const fields = [
    inputField({ label: "Name", name: "name", value: name, required: true }),
    textField({ label: "Note", name: "note", value: note }),
  ];
  editDialog("Edit the dataset", fields, async (body) =>
    changed(await api.patch("/datasets/{dataset_id}", { path: { dataset_id: id }, body })),
  );
}

/** @param {Dataset} dataset */
async function rebuild({ id }) {
  await api.post("/datasets/{dataset_id}/rebuild", { path: { dataset_id: id } });
  reloadView();
}

/** @param {Page} page @param {Dataset} dataset @param {() => void} deleted */
async function remove(page, { id }, deleted) {
  const path = { dataset_id: id };
  // Its jobs must be today's, not those of when the page was drawn.
  const latest = await api.get("/datasets/{dataset_id}", { path });
  const { name, owner, job_count, job_owners, source } = latest;
  if (!mayDelete(page, latest))
    throw new Error(`“${name}” has ${whose(page, job_owners)}, so only an administrator can delete it.`);
  const added = owner && owner.id !== page.me.id ? `, which ${owner.name} added,` : "";
  const results = job_count ? `, with the results of ${whose(page, job_owners)}` : "";
  const kept = source === "server" ? " The files on the server's disk stay." : "";
  const agreed = await confirm({
    title: job_count ? "Delete this dataset and its results?" : "Delete this dataset?",
    text: `“${name}”${added} will be deleted${results}. This cannot be undone.${kept}`,
    action: job_count ? "Delete all" : "Delete",
    danger: true,
  });
  if (!agreed) return;
  await api.delete("/datasets/{dataset_id}", { path, query: { confirm: job_count > 0 } });
  deleted();
}

/** @param {Page} page @param {Dataset} dataset @param {{ changed?: (dataset: Dataset) => void, deleted: () => void }} then */
export function datasetActions(page, dataset, { changed, deleted }) {
  if (!mayChange(page, dataset)) return nothing;
  return [
    changed && actionButton("Edit", dataset.name, () => edit(dataset, changed)),
    dataset.damage && actionButton("Rebuild", dataset.name, () => rebuild(dataset)),
    mayDelete(page, dataset)
      ? actionButton("Delete", dataset.name, () => remove(page, dataset, deleted))
      : nothing,
  ];
}
