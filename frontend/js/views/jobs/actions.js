/** What can be done to a job, from the list or from its own page. */

import { inputField, textField } from "../../components/controls.js";
import { confirm, editDialog } from "../../components/dialog.js";
import { actionButton } from "../../components/form.js";
import { api } from "../../lib/api.js";
import { bytes, count } from "../../lib/format.js";
import { isActive, parseTags } from "../../lib/jobs.js";
import { nothing } from "../../lib/lit.js";
import { go } from "../../lib/router.js";

/**
 * @typedef {import("../../lib/api.js").Schemas} Schemas
 * @typedef {import("../../lib/jobs.js").Job} Job
 * @typedef {import("../../lib/page.js").Page} Page
 */

/** @param {Page} page @param {Job | Schemas["Dataset"]} thing */
export const mayChange = ({ me, canWrite }, { owner }) =>
  canWrite && (me.role === "administrator" || owner?.id === me.id);

/** Such as "2 jobs of yours and 1 job of Ana". @param {Page} page @param {Schemas["JobOwner"][]} owners */
export const whose = ({ me }, owners) =>
  new Intl.ListFormat("en-GB").format(
    owners.map(({ id, name, jobs }) => `${count(jobs, "job")} of ${id === me.id ? "yours" : name}`),
  );

/** Say whose jobs and results would go, and delete them if the person agrees. @param {Page} page @param {Job[]} jobs */
export async function deleteJobs(page, jobs) {
  const body = { ids: jobs.map(({ id }) => id) };
  const { owners, freed, shared } = await api.post("/jobs/delete", { body, query: { dry_run: true } });
  if (!owners.length) return true;
  const isOne = jobs.length === 1;
  const owner = owners[0].id === page.me.id ? "your job" : `the job of ${owners[0].name},`;
  const what = isOne ? `${owner} “${jobs[0].name}”` : whose(page, owners);
  const results = freed ? `, with ${isOne ? "its result" : "results"} of ${bytes(freed)}` : "";
  const kept = isOne
    ? "Its result stays, because another job shares it."
    : `For ${count(shared, "job")} the result stays, because another job shares it.`;
  const text = `This deletes ${what}${results}. ${shared ? kept : ""} Datasets stay.`;
  const title = isOne ? "Delete this job?" : "Delete these jobs?";
  if (!(await confirm({ title, text, action: "Delete", danger: true }))) return false;
  await api.post("/jobs/delete", { body });
  return true;
}

/**
 * The buttons that this person may use on this job.
 * @param {Page} page
 * @param {Job} job
 * @param {(job: Job | null) => void} changed Given null when the job was deleted.
 */
export function jobActions(page, job, changed) {
  if (!mayChange(page, job)) return nothing;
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
  const remove = async () => (await deleteJobs(page, [job])) && changed(null);
  async function rerun() {
    const again = await api.post("/jobs/{job_id}/rerun", { path });
    // A result of another release stays, and the server makes a new job.
    if (again.id === job.id) changed(again);
    else go(`/job/${again.id}`);
  }
  /** @param {string} label @param {() => unknown} action */
  const button = (label, action) => actionButton(label, job.name, action);
  return [
    button("Edit", edit),
    isActive(job)
      ? button("Cancel", async () => changed(await api.post("/jobs/{job_id}/cancel", { path })))
      : job.status === "succeeded" && !job.damage
        ? nothing
        : button("Re-run", rerun),
    button("Delete", remove),
  ];
}
