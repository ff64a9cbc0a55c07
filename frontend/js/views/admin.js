/** The administrator's page: workers, the queue, the disk and people. */

import { empty, outcome } from "../components/states.js";
import { facts, table } from "../components/table.js";
import { api } from "../lib/api.js";
import { stylesheet } from "../lib/dom.js";
import { ago, bytes, duration, sentence } from "../lib/format.js";
import { html, nothing } from "../lib/lit.js";
import { people } from "./accounts/people.js";

const REFRESH_MS = 2000;
const QUEUES = ["imports", "jobs", "views"];

/** @param {import("../lib/api.js").Schemas["WorkerState"]} worker */
function activity({ queues, silent_for }) {
  if (silent_for != null)
    return html`<span class="badge bad queue-use">Silent for ${Math.round(silent_for)} s</span>`;
  return Object.entries(queues).map(
    ([name, { busy, threads }]) =>
      html`<div class="queue-use">${sentence(name)}: ${busy} of ${threads}</div>`,
  );
}

/** @param {import("../lib/api.js").Schemas["Overview"]} overview */
function cards({ workers, queue, disk, version }) {
  const rows = workers.map((worker) => [
    `${worker.host} (${worker.pid})`,
    activity(worker),
    ago(worker.started_at),
    worker.version === version
      ? version
      : html`<span class="badge warn" title="It takes no work from this server">${worker.version}</span>`,
  ]);
  const unserved = QUEUES.filter(
    (name) => !workers.some((one) => one.version === version && name in one.queues),
  );
  const used = 1 - disk.free / disk.total;
  return html`<section class="card stack">
      <h2>Workers</h2>
      ${
        rows.length
          ? table({
              label: "Workers",
              columns: ["Host (process)", "Threads busy", "Started", "Version"],
              rows,
            })
          : empty("No worker is running", "Jobs wait until one starts. Run “driftmap worker”.")
      }
      ${rows.length && unserved.length ? html`<p class="note warn">No worker takes ${unserved.join(" or ")}.</p>` : nothing}
    </section>
    <section class="card stack">
      <h2>Queue</h2>
      ${facts({
        "Jobs running": queue.jobs.running,
        "Jobs queued": queue.jobs.queued,
        Imports: queue.imports,
        "Shards waiting": queue.shards_waiting,
        "Longest wait": queue.longest_wait ? duration(queue.longest_wait) : "none",
        Succeeded: queue.jobs.succeeded,
        Failed: queue.jobs.failed,
      })}
    </section>
    <section class="card stack">
      <h2>Disk</h2>
      ${facts({
        "Uploaded files": bytes(disk.used.originals),
        Datasets: bytes(disk.used.datasets),
        Results: bytes(disk.used.results),
        Free: `${bytes(disk.free)} of ${bytes(disk.total)}`,
      })}
      <progress class="disk" value=${used} aria-label="Share of the disk in use"></progress>
    </section>`;
}

/** @param {import("../lib/page.js").Page} page */
export default async function show(page) {
  page.title("Administration");
  await stylesheet("/css/views/accounts.css");
  const status = page.load([], (signal) => api.get("/status", { signal }), {
    refreshAfter: () => REFRESH_MS,
  });
  const accounts = people(page);
  /** @param {import("../lib/api.js").Schemas["Overview"]} overview */
  const release = ({ version, database }) =>
    `Driftmap ${version} on ${database === "sqlite" ? "SQLite" : "PostgreSQL"}`;
  return () =>
    html`<div class="page-head">
        <h1>Administration</h1>
        <span class="muted">${status.value && release(status.value)}</span>
      </div>
      <div class="overview">${outcome(status, cards)}</div>
      ${accounts()}`;
}
