/**
 * A chart's zoom and hidden lines, kept in the address. A line is known by its name and an axis by its
 * title, so charts that share either are linked.
 */

/**
 * @typedef {import("../lib/page.js").Page} Page
 * @typedef {import("../lib/plotly.js").Figure} Figure
 */

const SEPARATOR = "|";

/** @param {Page} page */
const hiddenLines = (page) => page.get("hide")?.split(SEPARATOR) ?? [];

/** @param {Figure["data"][number]} trace */
const lineName = ({ legendgroup, name = "" }) => `${legendgroup ?? name}`.replaceAll(SEPARATOR, "/");

/** Each axis's name, and its key in the address. @param {Figure} figure */
const axisKeys = ({ layout }) =>
  Object.keys(layout)
    .filter((name) => /^[xy]axis/.test(name) && !layout[name].fixedrange)
    .map((name) => [name, `${name[0]}:${layout[name].title?.text ?? ""}`]);

/** The keys that `asViewed` reads. @param {Figure} figure */
export const viewKeys = (figure) => ["hide", ...axisKeys(figure).map(([, key]) => key)];

/** The figure as the address shows it. @param {Figure} figure @param {Page} page @returns {Figure} */
export function asViewed(figure, page) {
  const [hidden, layout] = [hiddenLines(page), { ...figure.layout }];
  for (const [name, key] of axisKeys(figure)) {
    const range = page.get(key)?.split(",");
    if (range?.length === 2) layout[name] = { ...layout[name], range, autorange: false };
  }
  // Without a legend, a hidden line could not be brought back.
  const canHide = figure.layout.showlegend ?? figure.data.length > 1;
  const data = figure.data.map((trace) =>
    canHide && hidden.includes(lineName(trace)) ? { ...trace, visible: "legendonly" } : trace,
  );
  return { data, layout };
}

/** Listeners to Plotly's events that write to the address. @param {Figure} figure @param {Page} page */
export const viewListeners = (figure, page) => ({
  /** @param {Record<string, string | number>} changes */
  relayout(changes) {
    const zoomed = axisKeys(figure).filter(([name]) => `${name}.range[0]` in changes);
    const end = (/** @type {string | number} */ at) => (typeof at === "number" ? +at.toPrecision(10) : at);
    const range = (/** @type {string} */ name) =>
      [0, 1].map((side) => end(changes[`${name}.range[${side}]`]));
    page.set(Object.fromEntries(zoomed.map(([name, key]) => [key, range(name).join()])));
  },
  doubleclick: () => page.set(Object.fromEntries(axisKeys(figure).map(([, key]) => [key, null]))),
  /** @param {{ curveNumber: number }} event */
  legendclick({ curveNumber }) {
    const [hidden, name] = [hiddenLines(page), lineName(figure.data[curveNumber])];
    const others = hidden.filter((each) => each !== name);
    page.set({ hide: (hidden.includes(name) ? others : [...others, name]).join(SEPARATOR) });
    return false;
  },
  legenddoubleclick: () => false,
});
