import { api, poll } from "../lib/api.js";
import { duration, percent, sentence } from "../lib/format.js";
import { isActive } from "../lib/jobs.js";
import { html } from "../lib/lit.js";
import { withCode } from "./states.js";

/** @typedef {import("../lib/jobs.js").Job} Job */

const TONES = { queued: "", running: "active", succeeded: "good", failed: "bad", cancelled: "" };

export const stalledBadge = () => html`<span class="badge warn">No worker</span>`;

/** @param {Job} job */
export const statusBadge = (job) =>
  job.stalled
    ? stalledBadge()
    : html`<span class="badge ${TONES[job.status]}">${sentence(job.status)}</span>`;

/** Such as "42%, 12 s left". @param {Job} job */
export function progressText(job) {
  if (job.stalled) return job.status === "queued" ? "Not started" : `Paused at ${percent(job.progress)}`;
  if (job.status === "queued") return "Waiting for a worker";
  const left = job.seconds_left == null ? "" : `, ${duration(job.seconds_left)} left`;
  return percent(job.progress) + left;
}

/**
 * A job or an import under way. `title` and `text` are shown only while a worker can take it.
 * @param {{ progress: number, stalled: string | null }} work @param {string} title @param {string} text
 */
export function progressState({ progress, stalled }, title, text) {
  if (stalled) title = progress ? `Paused at ${percent(progress)}` : "Not started";
  return html`<div class="state ${stalled ? "" : "loading"}">
    <strong>${title}</strong><progress value=${progress} aria-label="Progress"></progress>
    <p>${stalled ? withCode(stalled) : text}</p>
  </div>`;
}

/** @param {Job} job */
const jobProgress = (job) => progressState(job, sentence(job.stage ?? job.status), progressText(job));

/**
 * Wait until a job ends, in any way, and return it. `showProgress` is the one that `page.load` gives a loader.
 * @param {Job} job @param {(template: unknown) => void} showProgress @param {AbortSignal} signal
 */
export async function followJob(job, showProgress, signal) {
  /** @param {Job} latest */
  function ended(latest) {
    showProgress(isActive(latest) ? jobProgress(latest) : undefined);
    return !isActive(latest);
  }
  if (ended(job)) return job;
  return poll(
    () => api.get("/jobs/{job_id}", { path: { job_id: job.id }, query: { wait: 0.5 }, signal }),
    ended,
    signal,
  );
}

/**
 * Wait until a dataset's import ends, in any way, and return the dataset.
 * @param {string} dataset_id
 * @param {(latest: import("../lib/api.js").Schemas["Dataset"]) => void} show
 *   Given each state of the import while it lasts. It must tell the user if that is `stalled`.
 * @param {AbortSignal} signal
 */
export const followImport = (dataset_id, show, signal) =>
  poll(
    () => api.get("/datasets/{dataset_id}", { path: { dataset_id }, query: { wait: 0.5 }, signal }),
    (latest) => {
      if (latest.status === "importing") show(latest);
      return latest.status !== "importing";
    },
    signal,
  );
