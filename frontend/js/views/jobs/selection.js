/** Ticking jobs in the list, to cancel or delete many at once. */

import { button } from "../../components/form.js";
import { toast } from "../../components/states.js";
import { api } from "../../lib/api.js";
import { count } from "../../lib/format.js";
import { html, live, nothing, redraw } from "../../lib/lit.js";
import { confirm } from "../../components/dialog.js";
import { deleteJobs, mayChange, whose } from "./actions.js";

/**
 * @typedef {import("../../lib/jobs.js").Job} Job
 * @typedef {{ items: Job[], total: number }} Found
 */

const LARGEST_PAGE = 500;

/**
 * @param {import("../../lib/page.js").Page} page
 * @param {string[]} filters The keys whose change clears the selection.
 * @param {(paging: { limit: number, offset: number }) => Promise<Found>} find A page of the jobs that match.
 * @param {() => unknown} changed
 */
export function jobSelection(page, filters, find, changed) {
  /** @type {Map<string, Job>} */
  const chosen = new Map();
  page.watch(filters, () => chosen.clear());

  /** @param {Job[]} jobs @param {boolean} ticked */
  function tick(jobs, ticked) {
    for (const job of jobs) {
      if (ticked && mayChange(page, job)) chosen.set(job.id, job);
      else chosen.delete(job.id);
    }
    redraw();
  }

  async function tickAll() {
    for (let offset = 0, total = 1; offset < total; offset += LARGEST_PAGE) {
      const found = await find({ limit: LARGEST_PAGE, offset });
      tick(found.items, true);
      total = found.total;
    }
  }

  function done() {
    chosen.clear();
    changed();
  }

  async function cancel() {
    const owners = [...Map.groupBy(chosen.values(), ({ owner }) => owner?.id ?? null)].map(([id, jobs]) => ({
      id,
      name: jobs[0].owner?.name ?? "Driftmap",
      jobs: jobs.length,
    }));
    const text = `You have selected ${whose(page, owners)}. Those that are queued or running stop, and can be re-run.`;
    if (!(await confirm({ title: "Cancel these jobs?", text, action: "Stop them", danger: true }))) return;
    const { ids } = await api.post("/jobs/cancel", { body: { ids: [...chosen.keys()] } });
    toast(`Cancelled ${count(ids.length, "job")}.`);
    done();
  }

  const remove = async () => (await deleteJobs(page, [...chosen.values()])) && done();

  return {
    /** One box for those of these jobs that the person may change. @param {string} label @param {Job[]} jobs */
    box(label, jobs) {
      const own = jobs.filter((job) => mayChange(page, job));
      const ticked = own.length > 0 && own.every(({ id }) => chosen.has(id));
      return own.length
        ? html`<input
            type="checkbox"
            aria-label=${label}
            .checked=${live(ticked)}
            @change=${() => tick(own, !ticked)}
          />`
        : html`<span class="visually-hidden">Not yours to select</span>`;
    },
    /** @param {Found} found */
    bar({ items, total }) {
      if (!chosen.size) return nothing;
      const all = page.me.role === "administrator" ? `Select all ${count(total)}` : "Select all of yours";
      return html`<div class="card row selection" role="group" aria-label="Selected jobs">
        <strong>${count(chosen.size, "job")} selected</strong>
        ${total > items.length && chosen.size < total ? button(all, tickAll, "small quiet") : nothing}
        ${button("Select none", () => tick([...chosen.values()], false), "small quiet")}
        ${button("Cancel selected", cancel, "small")}${button("Delete selected", remove, "small danger")}
      </div>`;
    },
  };
}
