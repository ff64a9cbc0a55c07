/** What a chart does to its traces: fit them for drawing, and turn them into a table. */

/** @typedef {import("./plotly.js").Attributes} Trace */

const MOST_POINTS = 20_000;
const BUCKETS = 2000;

/** A very long line as the lowest and highest point of each stretch. @param {Trace} trace @returns {Trace} */
export function thinned(trace) {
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
export function squeezed(stamp) {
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
export function onRealCalendar(trace) {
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
    hovertemplate: template.replace(new RegExp(`%\\{${axis}[^}]*\\}`, "g"), "%{hovertext}"),
  };
}

/**
 * One row for each point of each trace, under a header that names the axes.
 * @param {Trace[]} traces @param {Trace} layout @returns {unknown[][]}
 */
export function tabulate(traces, layout) {
  /** @param {string} axis Such as "y2". */
  const title = (axis) => layout[`${axis[0]}axis${axis.slice(1)}`]?.title?.text ?? "";
  const picture = traces.find((trace) => trace.z);
  if (picture) {
    const { x, y, z } = picture;
    const cells = z.flatMap((/** @type {number[]} */ row, /** @type {number} */ i) =>
      Array.from(row, (value, j) => [x?.[j] ?? j, y?.[i] ?? i, value]),
    );
    return [[title("x") || "x", title("y") || "y", picture.colorbar?.title?.text ?? "value"], ...cells];
  }
  const stacked = new Set(traces.map((trace) => trace.yaxis ?? "y")).size > 1;
  const points = traces.flatMap(({ name, x, y, yaxis = "y" }) =>
    Array.from(y ?? x ?? [], (_, index) => [
      name,
      x?.[index] ?? index,
      y?.[index],
      ...(stacked ? [title(yaxis)] : []),
    ]),
  );
  return [
    ["series", title("x") || "x", ...(stacked ? ["value", "quantity"] : [title("y") || "y"])],
    ...points,
  ];
}
