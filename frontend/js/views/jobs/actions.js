/** What can be done to a job, from the list or from its own page. */

import { closeButton, confirm, openDialog } from "../../components/dialog.js";
import { field } from "../../components/controls.js";
import { attempt, messageOf } from "../../components/states.js";
import { api } from "../../lib/api.js";
import { element, find, html } from "../../lib/html.js";
import { isActive, parseTags } from "../../lib/jobs.js";
import { go } from "../../lib/router.js";

/** @typedef {import("../../lib/jobs.js").Job} Job */

/** @param {Job} job @param {(job: Job) => void} changed */
function edit(job, changed) {
  const name = find(html`<input required value=${job.name} />`, "input", HTMLInputElement);
  const tags = find(html`<input value=${job.tags.join(", ")} />`, "input", HTMLInputElement);
  const note = Object.assign(document.createElement("textarea"), { value: job.note, rows: 4 });
  const error = element`<p class="error" role="alert"></p>`;
  /** @param {SubmitEvent} event */
  async function submit(event) {
    event.preventDefault();
    const body = {
      name: name.value,
      note: note.value,
      tags: parseTags(tags.value),
    };
    try {
      changed(await api.patch("/jobs/{job_id}", { path: { job_id: job.id }, body }));
      dialog.close();
    } catch (failure) {
      error.textContent = messageOf(failure);
    }
  }
  const dialog = openDialog(
    "Edit the job",
    html`<form class="stack" onsubmit=${submit}>
      ${field("Name", name)}${field("Tags", tags, "Separate them with commas.")}${field("Note", note)}${error}
      <div class="actions">${closeButton("Cancel")}<button class="primary">Save</button></div>
    </form>`,
  );
}

/**
 * The buttons that this person may use on this job.
 * @param {import("../../lib/page.js").Page} page
 * @param {Job} job
 * @param {(job: Job | null) => void} changed Given null when the job was deleted.
 */
export function jobActions({ me, canWrite }, job, changed) {
  if (!canWrite || !(me.role.startsWith("admin") || job.owner?.id === me.id)) return [];
  const path = { job_id: job.id };
  async function remove() {
    const text = `“${job.name}” and its results will be deleted. Its dataset stays.`;
    if (!(await confirm({ title: "Delete this job?", text, action: "Delete", danger: true }))) return;
    await api.delete("/jobs/{job_id}", { path });
    changed(null);
  }
  async function rerun() {
    const again = await api.post("/jobs/{job_id}/rerun", { path });
    // The server answers with an identical job, if there is one, and does not do the work twice.
    if (again.id === job.id) changed(again);
    else go(`/job/${again.id}`);
  }
  /** @param {string} label @param {() => unknown} action */
  const button = (label, action) =>
    html`<button
      type="button"
      class="quiet small"
      aria-label="${label} ${job.name}"
      onclick=${() => attempt(action)}
    >
      ${label}
    </button>`;
  return [
    button("Edit", () => edit(job, changed)),
    isActive(job)
      ? button("Cancel", async () => changed(await api.post("/jobs/{job_id}/cancel", { path })))
      : job.status !== "succeeded" && button("Re-run", rerun),
    button("Delete", remove),
  ];
}
