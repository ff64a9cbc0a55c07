/** The current view as a file, or as the code that fetches it. */

import { closeButton, openDialog } from "../../components/dialog.js";
import { field } from "../../components/old/controls.js";
import { parseBox } from "../../components/map/geometry.js";
import { attempt, toast } from "../../components/states.js";
import { apiUrl, send } from "../../lib/api.js";
import { copy, save } from "../../lib/download.js";
import { element, find, html } from "../../lib/html.js";

/**
 * @typedef {import("./field-page.js").FieldPage} FieldPage
 * @typedef {import("../../lib/router.js").Params} Params
 * @typedef {{ label: string, job: string, route: string, query: Params }} Export
 */

/** @param {Export} view @param {string} format */
const address = ({ job, route, query }, format) =>
  apiUrl(`/jobs/{job}/${route}`, { path: { job }, query: { ...query, format } });

/** @param {Export} view */
function curl(view) {
  // The address is percent-encoded, so it holds no quote.
  const url = new URL(address(view, "nc"), location.href);
  return `curl --fail -H "Authorization: Bearer $DRIFTMAP_TOKEN" -o ${view.route}.nc '${url}'`;
}

/** @param {Export} view */
function python({ job, route, query }) {
  /** @param {unknown} value */
  const literal = (value) => (value === true ? "True" : JSON.stringify(value));
  const given = Object.entries(query).filter(([, value]) => value != null && value !== false);
  const parts = [literal(job), literal(route), ...given.map(([name, value]) => `${name}=${literal(value)}`)];
  return `import driftmap

client = driftmap.Client(${literal(location.origin)})
view = client.view(${parts.join(", ")})`;
}

/** Save a view in one of the server's formats. A refusal becomes a message. @param {Export} view @param {"csv" | "nc"} format */
export async function saveView(view, format) {
  const response = await send(address(view, format));
  const name = /filename\*=UTF-8''(.+)/.exec(response.headers.get("Content-Disposition") ?? "")?.[1];
  save(decodeURIComponent(name ?? `${view.route}.${format}`), await response.blob());
}

/** @param {Export} view */
function section(view) {
  const code = element`<pre hidden></pre>`;
  /** @param {string} text */
  async function offer(text) {
    Object.assign(code, { textContent: text, hidden: false });
    await copy(text);
    toast("Copied.");
  }
  /** @param {string} label @param {() => unknown} action */
  const button = (label, action) =>
    html`<button type="button" onclick=${() => attempt(action)}>${label}</button>`;
  return html`<section class="export" aria-label=${view.label}>
    <h3>${view.label}</h3>
    <div class="row">
      ${button("NetCDF", () => saveView(view, "nc"))} ${button("CSV", () => saveView(view, "csv"))}
      ${button("Copy as Python", () => offer(python(view)))}
      ${button("Copy as curl", () => offer(curl(view)))}
    </div>
    ${code}
  </section>`;
}

/** Every step, which may be gigabytes: the browser streams it to disk through a plain link. @param {FieldPage} page */
function wholeRecord(page) {
  const { time } = page.axes;
  const zoom = parseBox(page.get("zoom"));
  const [start, end] = [time[0], time.at(-1)].map((stamp) =>
    find(html`<input size="16" placeholder=${stamp} />`, "input", HTMLInputElement),
  );
  async function download() {
    const query = { start: start.value, end: end.value, ...zoom };
    const url = apiUrl("/jobs/{job}/export.nc", { path: { job: page.job.id }, query });
    // A link cannot show a refusal, so try the bounds on a small view first.
    const trial = page.dataset.is_grid
      ? { route: "zonal", query }
      : { route: "series", query: { ...query, max_points: 20 } };
    await send(address({ label: "", job: page.job.id, ...trial }, "json"));
    save(`${page.job.name}.nc`, url);
  }
  return html`<section class="export" aria-label="Every step">
    <h3>Drift and diffusion at every step${zoom && ", in the zoomed region"}</h3>
    <div class="toolbar">
      ${field("From", start)}${field("Until", end)}
      <button type="button" onclick=${() => attempt(download)}>NetCDF</button>
    </div>
  </section>`;
}

/** @param {FieldPage} page @param {() => (Export | null)[]} views What the page shows at the time of the click. */
export function exportButton(page, views) {
  const open = () =>
    openDialog(
      "Export",
      html`<p class="muted">
          Pictures are saved by the PNG and SVG buttons of each figure. This page's address holds the whole
          view.
        </p>
        ${views().map((view) => view && section(view))} ${wholeRecord(page)}
        <div class="actions">${closeButton()}</div>`,
    );
  return html`<button type="button" class="end" onclick=${open}>Export…</button>`;
}
