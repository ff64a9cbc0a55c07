/** The administrator's page: workers, the queue, the disk and people. */

import { empty, messageOf } from "../components/states.js";
import { facts, table } from "../components/table.js";
import { api, sleep } from "../lib/api.js";
import { ago, bytes, duration } from "../lib/format.js";
import { element, html, stylesheet } from "../lib/html.js";
import { people } from "./accounts/people.js";

const REFRESH_MS = 2000;

/** @param {import("../lib/api.js").Schemas["Overview"]} overview */
function cards({ workers, queue, disk }) {
  const rows = workers.map((worker) => [
    `${worker.host} (${worker.pid})`,
    `${worker.busy} of ${worker.threads}`,
    ago(worker.started_at),
    worker.version,
  ]);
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

/** @param {HTMLElement} region @param {AbortSignal} signal */
async function keepFresh(region, signal) {
  for (await sleep(REFRESH_MS); !signal.aborted; await sleep(REFRESH_MS)) {
    if (region.contains(document.activeElement)) continue;
    const stale = (/** @type {unknown} */ error) => html`<p class="note warn">${messageOf(error)}</p>`;
    region.replaceChildren(await api.get("/status", { signal }).then(cards, stale));
  }
}

/** @param {import("../lib/page.js").Page} page */
export default async function show(page) {
  page.title("Administration");
  const [overview, accounts] = await Promise.all([
    api.get("/status"),
    people(page),
    stylesheet("/css/views/accounts.css"),
  ]);
  const region = element`<div class="overview">${cards(overview)}</div>`;
  const database = overview.database === "sqlite" ? "SQLite" : "PostgreSQL";
  page.root.append(
    html`<div class="page-head">
        <h1>Administration</h1>
        <span class="muted">Driftmap ${overview.version} on ${database}</span>
      </div>
      ${region} ${accounts}`,
  );
  keepFresh(region, page.signal);
}
