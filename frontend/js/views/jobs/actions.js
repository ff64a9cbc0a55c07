/** What can be done to a job, from the list or from its own page. */

import { inputField, textField } from "../../components/controls.js";
import { confirm, editDialog } from "../../components/dialog.js";
import { actionButton } from "../../components/form.js";
import { api } from "../../lib/api.js";
import { isActive, parseTags } from "../../lib/jobs.js";
import { nothing } from "../../lib/lit.js";
import { go } from "../../lib/router.js";

/** @typedef {import("../../lib/jobs.js").Job} Job */

/**
 * The buttons that this person may use on this job.
 * @param {import("../../lib/page.js").Page} page
 * @param {Job} job
 * @param {(job: Job | null) => void} changed Given null when the job was deleted.
 */
export function jobActions({ me, canWrite }, job, changed) {
  if (!canWrite || !(me.role.startsWith("admin") || job.owner?.id === me.id)) return nothing;
  const path = { job_id: job.id };
  function edit() {
    const fields = [
      inputField({ label: "Name", name: "name", value: job.name, required: true }),
      inputField({
        label: "Tags",
        name: "tags",
        value: job.tags.join(", "),
        help: "Separate them with commas.",
      }),
      textField({ label: "Note", name: "note", value: job.note }),
    ];
    editDialog("Edit the job", fields, async ({ name, tags, note }) =>
      changed(await api.patch("/jobs/{job_id}", { path, body: { name, note, tags: parseTags(tags) } })),
    );
  }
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
  const button = (label, action) => actionButton(label, job.name, action);
  return [
    button("Edit", edit),
    isActive(job)
      ? button("Cancel", async () => changed(await api.post("/jobs/{job_id}/cancel", { path })))
      : job.status === "succeeded"
        ? nothing
        : button("Re-run", rerun),
    button("Delete", remove),
  ];
}
