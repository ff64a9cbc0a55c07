/** A result through time at the chosen point or box, for one job or several. */

import { chart, getFigure } from "../../components/chart.js";
import { selectField } from "../../components/controls.js";
import { followJob } from "../../components/job-status.js";
import { selection } from "../../components/map/linked.js";
import { empty, panel } from "../../components/states.js";
import { table } from "../../components/table.js";
import { send } from "../../lib/api.js";
import { csv, save } from "../../lib/download.js";
import { number, shortTimes, units, withUnits } from "../../lib/format.js";
import { html, nothing } from "../../lib/lit.js";
import { resultUrl } from "../../lib/result.js";
import { chosenQuantity, optionValues, quantity, quantityKeys } from "./controls.js";
import { addedJobs, peerJobs } from "./peers.js";
import { modelLink, placeCard } from "./point.js";

/**
 * @typedef {import("../../lib/result.js").ResultPage} ResultPage
 * @typedef {Awaited<ReturnType<typeof peerJobs>>} Peers
 * @typedef {{ figure: import("../../components/chart.js").Figure, jobs: import("../../lib/jobs.js").Job[],
 *   query: import("../../lib/router.js").Params }} Drawn
 */

const MOST_JOBS = 8;
const MOST_READ_OUT = 200_000; // steps

/** The data, its drift and its diffusion are drawn together. Any other result has the chosen quantity alone. @param {ResultPage} page */
const hasData = (page) => page.result.quantities.some(({ name }) => name === "value");

/** The place and span in the URL, as query parameters; null until a place is chosen. @param {ResultPage} page */
export function seriesQuery(page) {
  const { point, box } = selection(page);
  const where = page.dataset.is_grid ? (box ?? point) : {};
  const [start, end] = page.get("span")?.split(",") ?? [];
  return where && { ...where, start, end, ...(!hasData(page) && optionValues(page)) };
}

/** Every time of every job drawn, not only the extremes that the chart keeps. @param {ResultPage} page @param {Drawn} drawn */
async function saveTable(page, { figure, jobs, query }) {
  const all = await Promise.all(
    jobs.map(async ({ id }) => (await send(resultUrl(page, "series", query, id))).json()),
  );
  /** @type {{ columns: Record<string, string>, names: string[], unlike: number[], synthetic: boolean }} */
  const { columns, names, unlike, synthetic } = figure.layout.meta;
  const note = synthetic ? " (synthetic data)" : "";
  const header = [
    "job",
    "time",
    "lat [degrees_north]",
    "lon [degrees_east]",
    ...Object.entries(columns).map(([name, heading]) => `${heading} [${all[0].units[name] || 1}]`),
  ];
  const rows = all.flatMap((series, index) =>
    (unlike.includes(index) ? [] : series.time).map(
      (/** @type {string} */ time, /** @type {number} */ step) => [
        names[index] + note,
        page.result.calendar ? time : +time,
        series.lat,
        series.lon,
        ...Object.keys(columns).map((name) => series[name]?.[step]),
      ],
    ),
  );
  save(`${figure.layout.title.text}${note}.csv`, csv([header, ...rows]));
}

/** The first of the job's times at or after a position on the chart's axis. @param {ResultPage} page @param {string | number} x */
export function timeAt({ result: { time } }, x) {
  const reached = (/** @type {string} */ stamp) =>
    typeof x === "number"
      ? +stamp >= +x.toPrecision(12)
      : stamp >= x.replace(" ", "T").slice(0, stamp.length);
  return time.find(reached) ?? time.at(-1);
}

/** A menu that adds a job to the chart. @param {ResultPage} page @param {Peers} peers */
function jobMenu(page, peers) {
  const added = addedJobs(page);
  const rest = peers.filter(({ id }) => !added.includes(id)).map(({ id, label }) => [id, label]);
  if (!rest.length || added.length + 1 >= MOST_JOBS) return nothing;
  const onChange = (/** @type {string} */ id) => page.set({ with: [...added, id].join(",") });
  return selectField({ label: "Add a job", options: [["", "Choose…"], ...rest], onChange });
}

/** For each added job, a button that takes it off. @param {ResultPage} page @param {Peers} peers */
function jobChips(page, peers) {
  const added = addedJobs(page);
  const chips = peers
    .filter(({ id }) => added.includes(id))
    .map(({ id, name }) => {
      const remove = () => page.set({ with: added.filter((other) => other !== id).join(",") });
      return html`<button type="button" class="small chip" aria-label="Remove ${name}" @click=${remove}>
        <span>${name}</span>×
      </button>`;
    });
  return chips.length ? html`<div class="row">${chips}</div>` : nothing;
}

/** @param {ResultPage} page @param {{ name: string, drift: number, diffusion: number }[]} errors */
function errorTable(page, errors) {
  /** @param {string} label */
  const column = (label) =>
    withUnits(label, page.result.quantities.find(({ name }) => name === label.toLowerCase())?.units);
  return table({
    label: "Errors against the truth",
    columns: ["RMSE against the truth", column("Drift"), column("Diffusion")],
    rows: errors.map(({ name, drift, diffusion }) => [name, drift, diffusion]),
  });
}

/** The job's values at the time of the map. The chart holds only extremes, so they come from the whole series. @param {ResultPage} page @param {any} whole */
function atCursor(page, whole) {
  const time = page.get("time") ?? page.result.time[0];
  const step = whole?.steps.get(time);
  if (page.get("period") || step === undefined) return nothing;
  const names = hasData(page) ? ["value", "drift", "diffusion"] : [chosenQuantity(page).name];
  return html`<p class="at-cursor">
    <span>${shortTimes(page.result)(time)}</span>
    ${names.map((name) => html`<span>${whole.labels[name]} <strong>${number(whole[name]?.[step], 4)}</strong> ${units(whole.units[name])}</span>`)}
  </p>`;
}

/** @param {ResultPage} page @param {Drawn} drawn @param {unknown} values */
function series(page, drawn, values) {
  const { point, box } = selection(page);
  const { errors } = drawn.figure.layout.meta;
  const whole = () => page.set({ span: null });
  /** @param {Record<string, string | number>} changes */
  function relayout(changes) {
    const range = [0, 1].map((side) => changes[`xaxis.range[${side}]`]);
    if (range.every((x) => x !== undefined)) page.set({ span: range.map((x) => timeAt(page, x)).join(",") });
  }
  return html`${values}${chart(drawn.figure, {
      cursor: page.get("period") ? null : (page.get("time") ?? page.result.time[0]),
      downloads: { CSV: () => saveTable(page, drawn) },
      on: {
        click: ({ x }) => page.set({ time: timeAt(page, x), period: null }),
        doubleclick: whole,
        relayout,
      },
    })}
    ${errors.length ? errorTable(page, errors) : nothing}
    <div class="series-foot">
      ${drawn.query.start ? html`<button type="button" class="small" @click=${whole}>Whole period</button>` : html`<small>Drag across the chart to zoom in.</small>`}
      ${box ? nothing : modelLink(page, point)}
    </div>`;
}

/**
 * Make it once, and call what it returns at each redraw.
 * @param {ResultPage} page
 * @param {{ peers?: Promise<Peers>, also?: () => string | undefined }} [options]
 *   `also` names a job that is drawn whatever the user has added.
 */
export function pointSeries(page, { peers = peerJobs(page), also } = {}) {
  const offered = page.load([], () => peers);
  const keys = ["lat", "lon", "box", "with", "span", "other", ...(hasData(page) ? [] : quantityKeys(page))];
  const loaded = page.load(keys, async (signal, showProgress) => {
    const query = seriesQuery(page);
    if (!query) return null;
    const ids = [also?.(), ...addedJobs(page)].filter(Boolean);
    const others = [];
    for (const other of ids.length
      ? (await peers).filter(({ id }) => ids.includes(id)).slice(0, MOST_JOBS - 1)
      : []) {
      Object.assign(other, await followJob(other, showProgress, signal));
      if (other.status === "succeeded") others.push(other);
    }
    const asked = { ...query, ...(!hasData(page) && quantity(page)), others: others.map(({ id }) => id) };
    const figure = await getFigure(page.job.id, `${page.result.path}/figures/series`, asked, signal);
    return { figure, query, jobs: [page.job, ...others] };
  });
  const whole = page.load(
    ["lat", "lon", "box", "span", ...Object.keys(page.result.options)],
    async (signal) => {
      const query = seriesQuery(page);
      if (!query || page.result.time.length > MOST_READ_OUT) return null;
      const answer = await (await send(resultUrl(page, "series", query), { signal })).json();
      return {
        ...answer,
        steps: new Map(
          answer.time.map((/** @type {string} */ time, /** @type {number} */ step) => [time, step]),
        ),
      };
    },
  );
  const values = () => (whole.error ? nothing : atCursor(page, whole.value));
  const noPlace = empty(
    "Choose a place",
    "Click the map, type a latitude and longitude, or drag a box to average.",
  );
  return () =>
    placeCard(
      page,
      "Series",
      html`${jobChips(page, offered.value ?? [])}${panel(loaded, (drawn) => (drawn ? series(page, drawn, values()) : noPlace))}`,
      jobMenu(page, offered.value ?? []),
    );
}

/** @param {ResultPage} page @returns {import("./export.js").Export} */
export const seriesExport = (page) => ({
  label: "The series",
  table: "series",
  query: seriesQuery(page) ?? {},
});
