/** For views that still build their own traces, and deleted with the last of them. */

import { Chart } from "../chart.js";

/**
 * @typedef {import("../../lib/plotly.js").Attributes} Trace
 * @typedef {{ label: string, traces: Trace[], x?: string, y?: string, layout?: Trace, height?: number,
 *   downloads?: Record<string, () => unknown> }} ChartSpec
 */

/** @param {ChartSpec} spec */
export function chart(spec) {
  const made = new Chart();
  /** @type {import("../chart.js").Options} */
  const options = { on: {} };
  /** @type {import("../chart.js").Figure} */
  let figure;
  /** @param {string | undefined} text @param {Trace | undefined} axis */
  const titled = (text, axis) => ({ ...(text && { title: { text } }), ...axis });
  /** @param {Partial<ChartSpec>} changes */
  function update(changes) {
    const { label, traces, x, y, layout = {}, height = 320, downloads } = (spec = { ...spec, ...changes });
    const axes = { xaxis: titled(x, layout.xaxis), yaxis: titled(y, layout.yaxis) };
    const data = traces.map(thinned).map(onRealCalendar);
    figure = { data, layout: { ...layout, ...axes, height, title: { text: label }, meta: {} } };
    made.content = { figure, options: Object.assign(options, { downloads }) };
    return made.redraw();
  }
  update({});
  return Object.assign(made, {
    update,
    /** @param {string} name @param {(event: any) => void} listener */
    on(name, listener) {
      const click = (/** @type {unknown} */ point) => listener({ points: [point] });
      options.on = { ...options.on, [name.slice(7)]: name === "plotly_click" ? click : listener };
      made.redraw();
    },
    /** @param {string | number | null} x */
    cursor(x) {
      made.content = { figure, options: Object.assign(options, { cursor: x === null ? x : String(x) }) };
    },
  });
}

const MOST_POINTS = 20_000;
const BUCKETS = 2000;

/** A very long line as the lowest and highest point of each stretch. @param {Trace} trace @returns {Trace} */
function thinned(trace) {
  const { x, y } = trace;
  const isLine = (trace.type ?? "scatter") === "scatter" && (trace.mode ?? "lines") === "lines";
  if (!isLine || !(y?.length > MOST_POINTS) || trace.customdata || trace.text) return trace;
  const size = Math.ceil(y.length / BUCKETS);
  const kept = [];
  for (let start = 0; start < y.length; start += size) {
    let [low, high] = [start, start];
    for (let index = start; index < Math.min(start + size, y.length); index++) {
      if (!Number.isFinite(y[index])) continue;
      if (!Number.isFinite(y[low]) || y[index] < y[low]) low = index;
      if (!Number.isFinite(y[high]) || y[index] > y[high]) high = index;
    }
    kept.push(Math.min(low, high), Math.max(low, high));
  }
  return { ...trace, x: kept.map((index) => x?.[index] ?? index), y: kept.map((index) => y[index]) };
}

/** @param {unknown} stamp */
function isImpossibleDate(stamp) {
  const match = typeof stamp === "string" && /^(\d{4})-02-(29|30)/.exec(stamp);
  return match && (match[2] === "30" || !isLeap(+match[1]));
}

/** @param {number} year */
const isLeap = (year) => year % 4 === 0 && (year % 100 !== 0 || year % 400 === 0);

/** A date's place on Plotly's axis, when February has 30 days. @param {string} stamp */
function squeezed(stamp) {
  const [, year, day, clock] = /^(\d{4})-02-(\d\d)(?:T(\d\d))?/.exec(stamp) ?? [];
  if (!year) return stamp;
  const share = (+day - 1 + +(clock ?? 0) / 24) / 30;
  return new Date(Date.parse(`${year}-02-01`) + share * (isLeap(+year) ? 29 : 28) * 86_400_000)
    .toISOString()
    .slice(0, 19);
}

/**
 * Plotly drops 30 February, which climate models have. Fit their February into the real one, and keep
 * the true dates for the hover label.
 * @param {Trace} trace @returns {Trace}
 */
function onRealCalendar(trace) {
  const axis = ["x", "y"].find((name) => Array.isArray(trace[name]) && trace[name].some(isImpossibleDate));
  if (!axis) return trace;
  /** @type {string[]} */
  const stamps = trace[axis];
  const hovertext = trace.z?.map((/** @type {unknown[]} */ row, /** @type {number} */ index) =>
    axis === "x" ? stamps : Array(row.length).fill(stamps[index]),
  );
  const template =
    trace.hovertemplate ?? (trace.z ? "%{x}, %{y}: %{z:.4~g}<extra></extra>" : "%{x}: %{y:.4~g}");
  return {
    ...trace,
    [axis]: stamps.map(squeezed),
    hovertext: hovertext ?? stamps,
    meta: { dates: stamps },
    hovertemplate: template.replace(new RegExp(`%\\{${axis}[^}]*\\}`, "g"), "%{hovertext}"),
  };
}
