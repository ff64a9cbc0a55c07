/** What can be done to a dataset, from the list or from its own page. */

import { field } from "../../components/old/controls.js";
import { closeButton, confirm, openDialog } from "../../components/dialog.js";
import { attempt, messageOf } from "../../components/states.js";
import { api } from "../../lib/api.js";
import { count, sentence } from "../../lib/format.js";
import { element, find, html } from "../../lib/html.js";
import { href } from "../../lib/router.js";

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
  if (hasQuestion(dataset)) return element`<span class="badge warn">Needs an answer</span>`;
  return element`<span class="badge ${TONES[status]}">${sentence(status)}</span>`;
}

/** @param {Page} page @param {Dataset} dataset */
export const mayChange = ({ me, canWrite }, dataset) =>
  canWrite && (me.role === "administrator" || dataset.owner?.id === me.id);

/**
 * Where the analysis of a variable starts. A grid of one cell is best modelled as a series.
 * @param {Dataset} dataset @param {string} [flux] @param {{ lat: number, lon: number }} [onlyCell]
 */
export function nextStep({ id, is_grid }, flux, onlyCell) {
  return is_grid && !onlyCell
    ? { label: "Estimate drift and diffusion", short: "Estimate", link: href("/new", { dataset: id, flux }) }
    : {
        label: "Model this series",
        short: "Model",
        link: href("/series", { dataset: id, flux, ...onlyCell }),
      };
}

/** @param {Dataset} dataset @param {() => void} changed */
function edit(dataset, changed) {
  const name = find(html`<input required value=${dataset.name} />`, "input", HTMLInputElement);
  const note = Object.assign(document.createElement("textarea"), { value: dataset.note, rows: 4 });
  const error = element`<p class="error" role="alert"></p>`;
  /** @param {SubmitEvent} event */
  async function submit(event) {
    event.preventDefault();
    const body = { name: name.value, note: note.value };
    try {
      await api.patch("/datasets/{dataset_id}", { path: { dataset_id: dataset.id }, body });
      dialog.close();
      changed();
    } catch (failure) {
      error.textContent = messageOf(failure);
    }
  }
  const dialog = openDialog(
    "Edit the dataset",
    html`<form class="stack" onsubmit=${submit}>
      ${field("Name", name)}${field("Note", note)}${error}
      <div class="actions">${closeButton("Cancel")}<button class="primary">Save</button></div>
    </form>`,
  );
}

/** @param {Dataset} dataset @param {() => void} deleted */
async function remove({ id }, deleted) {
  const path = { dataset_id: id };
  // The count of jobs must be today's, not that of when the page was drawn.
  const { name, job_count, source } = await api.get("/datasets/{dataset_id}", { path });
  const results = job_count ? `, with its ${count(job_count, "job")} and all results` : "";
  const kept = source === "server" ? " The files on the server's disk stay." : "";
  const agreed = await confirm({
    title: job_count ? "Delete this dataset and its results?" : "Delete this dataset?",
    text: `“${name}” will be deleted${results}. This cannot be undone.${kept}`,
    action: job_count ? "Delete all" : "Delete",
    danger: true,
  });
  if (!agreed) return;
  await api.delete("/datasets/{dataset_id}", { path, query: { confirm: job_count > 0 } });
  deleted();
}

/** @param {Page} page @param {Dataset} dataset @param {{ changed?: () => void, deleted: () => void }} then */
export function datasetActions(page, dataset, { changed, deleted }) {
  /** @param {string} label @param {() => unknown} action */
  const button = (label, action) =>
    element`<button type="button" class="quiet small" aria-label="${label} ${dataset.name}" onclick=${() => attempt(action)}>${label}</button>`;
  return (
    mayChange(page, dataset) && [
      changed && button("Edit", () => edit(dataset, changed)),
      button("Delete", () => remove(dataset, deleted)),
    ]
  );
}
