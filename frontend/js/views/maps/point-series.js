/** The flux, drift and diffusion through time at the chosen point or box, for one job or several. */

import { chart } from "../../components/old/chart.js";
import { field, optionList } from "../../components/old/controls.js";
import { followJob } from "../../components/old/panel.js";
import { selection } from "../../components/map/linked.js";
import { panel } from "../../components/old/panel.js";
import { empty } from "../../components/states.js";
import { table } from "../../components/table.js";
import { api } from "../../lib/api.js";
import { csv, save } from "../../lib/download.js";
import { withUnits } from "../../lib/format.js";
import { element, find, html } from "../../lib/html.js";
import { distinguish, isActive, methodTitle } from "../../lib/jobs.js";
import { html as lit, nothing } from "../../lib/lit.js";
import { peerJobs } from "./peers.js";
import { boxControl, modelLink, pointControls } from "./point.js";
import { seriesCaption, seriesFigure } from "./series-figure.js";

/**
 * @typedef {import("../../lib/result.js").ResultPage} ResultPage
 * @typedef {import("../../lib/jobs.js").Job} Job
 */

// About two points a pixel, whatever the record's length. The server keeps each stretch's extremes.
const POINTS = 1500;
const MOST_JOBS = 8;
const DEMO_TRUTH = "The demo's true drift also depends on the place, which these methods pool over. ";

/** The place and span in the URL, as query parameters; null until a place is chosen. @param {ResultPage} page */
export function seriesQuery(page) {
  const { point, box } = selection(page);
  const where = page.dataset.is_grid ? (box ?? point) : {};
  const [start, end] = page.get("span")?.split(",") ?? [];
  return where && { ...where, start, end };
}

/** @param {string} job_id @param {NonNullable<import("../../lib/api.js").Routes["/jobs/{job_id}/series"]["get"]["parameters"]["query"]>} query @param {AbortSignal} signal */
const loadSeries = (job_id, query, signal) =>
  api.get("/jobs/{job_id}/series", { path: { job_id }, query, signal });

/** Every time of every job drawn, not only the extremes that the chart keeps. @param {ResultPage} page @param {Job[]} jobs @param {string} label */
async function saveTable(page, jobs, label) {
  const all = await Promise.all(jobs.map(({ id }) => loadSeries(id, seriesQuery(page) ?? {}, page.signal)));
  const columns = /** @type {const} */ ([
    "value",
    "drift",
    "diffusion",
    "true_drift",
    "true_diffusion",
  ]).filter((name) => all[0][name]);
  const note = all.some(({ synthetic }) => synthetic) ? " (synthetic data)" : "";
  const header = [
    "job",
    "time",
    "lat [degrees_north]",
    "lon [degrees_east]",
    ...columns.map((name) => `${name} [${all[0].units[name] || 1}]`),
  ];
  const rows = all.flatMap((series, index) =>
    series.time.map((time, step) => [
      jobs[index].name + note,
      page.result.calendar ? time : +time,
      series.lat,
      series.lon,
      ...columns.map((name) => series[name]?.[step]),
    ]),
  );
  save(`${label}${note}.csv`, csv([header, ...rows]));
}

/** The first of the job's times at or after a position on the chart's axis. @param {ResultPage} page @param {string | number} x */
function timeAt({ result: { time } }, x) {
  const reached = (/** @type {string} */ stamp) =>
    typeof x === "number" ? +stamp >= x : stamp >= x.replace(" ", "T").slice(0, stamp.length);
  return time.find(reached) ?? time.at(-1);
}

/** A menu that adds a job to the chart, and a button for each that takes it off. @param {ResultPage} page @param {ReturnType<typeof peerJobs>} peers */
function jobPicker(page, peers) {
  const select = find(html`<select></select>`, "select", HTMLSelectElement);
  const menu = field("Add a job", select);
  const chips = element`<div class="row"></div>`;
  const added = () => page.get("with")?.split(",") ?? [];
  select.onchange = () => page.set({ with: [...added(), select.value].join(",") });
  page.watch(["with"], async () => {
    const all = await peers;
    const rest = all.filter(({ id }) => !added().includes(id));
    menu.hidden = !rest.length || added().length + 1 >= MOST_JOBS;
    select.replaceChildren(...optionList([["", "Choose…"], ...rest.map(({ id, label }) => [id, label])]));
    const chip = (/** @type {(typeof all)[0]} */ { id, name }) => {
      const remove = () =>
        page.set({
          with: added()
            .filter((other) => other !== id)
            .join(","),
        });
      return html`<button type="button" class="small chip" aria-label="Remove ${name}" onclick=${remove}>
        <span>${name}</span>×
      </button>`;
    };
    chips.replaceChildren(...all.filter(({ id }) => added().includes(id)).map(chip));
    chips.hidden = !chips.firstChild;
  });
  return { menu, chips };
}

/**
 * @param {ResultPage} page
 * @param {{ peers?: ReturnType<typeof peerJobs>, also?: () => string | undefined, height?: number }} [options]
 *   `also` names a job that is drawn whatever the user has added.
 */
export function pointSeries(page, { peers = peerJobs(page), also = () => undefined, height = 430 } = {}) {
  const { time } = page.result;
  const drawing = chart({ label: "Series", traces: [], height });
  const { menu, chips } = jobPicker(page, peers);
  const progress = element`<div></div>`;
  drawing.on("plotly_click", ({ points }) =>
    page.set({ time: timeAt(page, points[0].hovertext ?? points[0].x), period: null }),
  );
  drawing.on("plotly_doubleclick", () => page.set({ span: null }));
  drawing.on("plotly_relayout", (changes) => {
    const range = [0, 1].map((side) => changes[`xaxis.range[${side}]`]);
    if (range.every((x) => x !== undefined)) page.set({ span: range.map((x) => timeAt(page, x)).join(",") });
  });
  page.watch(["time", "period"], () =>
    drawing.cursor(page.get("period") ? null : (page.get("time") ?? time[0])),
  );

  const content = panel(page, ["lat", "lon", "box", "with", "span", "other"], async (signal) => {
    const query = seriesQuery(page);
    if (!query)
      return empty(
        "Choose a place",
        "Click the map, type a latitude and longitude, or drag a box to average.",
      );
    const ids = [also(), ...(page.get("with")?.split(",") ?? [])].filter(Boolean);
    const others = ids.length
      ? (await peers).filter(({ id }) => ids.includes(id)).slice(0, MOST_JOBS - 1)
      : [];
    const jobs = [page.job];
    for (const other of others) {
      if (isActive(other)) Object.assign(other, await followJob(other, progress, signal));
      if (other.status === "succeeded") jobs.push(other);
    }
    const all = await Promise.all(
      jobs.map(({ id }) => loadSeries(id, { ...query, max_points: POINTS }, signal)),
    );
    const [names, label] = [distinguish(jobs), seriesCaption(page, all[0])];
    drawing.update({
      label,
      ...seriesFigure(page, all, names),
      downloads: { CSV: () => saveTable(page, jobs, label) },
    });
    const scores = all.flatMap(({ rmse }, index) =>
      rmse ? [[names[index], rmse.drift, rmse.diffusion]] : [],
    );
    const columns = [
      "RMSE against the truth",
      withUnits("Drift", all[0].units.drift),
      withUnits("Diffusion", all[0].units.diffusion),
    ];
    const { point, box } = selection(page);
    return [
      drawing,
      scores.length > 0 && table({ label: "Errors against the truth", columns, rows: scores }),
      page.dataset.options.generator === "demo" &&
        html`<small>${DEMO_TRUTH} “${methodTitle("cells")}” shows that part.</small>`,
      html`<div class="series-foot">
        ${
          query.start
            ? html`<button type="button" class="small" onclick=${() => page.set({ span: null })}>
                Whole period
              </button>`
            : html`<small>Drag across the chart to zoom in.</small>`
        }
        ${!box && modelLink(page, point)}
      </div>`,
    ];
  });
  return () => lit`<section class="card stack series" aria-label="Series">
    <div class="toolbar">
      ${page.dataset.is_grid ? [pointControls(page), boxControl(page, "Or a box")] : nothing}${menu}
    </div>
    ${chips}${progress}${content}
  </section>`;
}

/** @param {ResultPage} page @returns {import("./export.js").Export} */
export const seriesExport = (page) => ({
  label: "The series",
  table: "series",
  query: seriesQuery(page) ?? {},
});
