import { api, poll } from "../lib/api.js";
import { duration, sentence } from "../lib/format.js";
import { isActive } from "../lib/jobs.js";
import { html } from "../lib/lit.js";

/** @typedef {import("../lib/jobs.js").Job} Job */

const TONES = { queued: "", running: "active", succeeded: "good", failed: "bad", cancelled: "" };

/** @param {Job} job */
export const statusBadge = (job) =>
  html`<span class="badge ${TONES[job.status]}">${sentence(job.status)}</span>`;

/** Such as "42%, 12 s left". @param {Job} job */
export function progressText(job) {
  if (job.status === "queued") return "Waiting for a worker";
  const left = job.seconds_left == null ? "" : `, ${duration(job.seconds_left)} left`;
  return `${Math.floor(100 * job.progress)}%${left}`;
}

/** @param {string} title @param {number} fraction @param {string} text */
export function progressState(title, fraction, text) {
  return html`<div class="state loading">
    <strong>${title}</strong><progress value=${fraction} aria-label="Progress"></progress>
    <p>${text}</p>
  </div>`;
}

/** @param {Job} job */
export const jobProgress = (job) =>
  progressState(sentence(job.stage ?? job.status), job.progress, progressText(job));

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
