/** How each model is drawn, the same in every chart. */

/**
 * @typedef {import("../../lib/plotly.js").Attributes} Trace
 * @typedef {import("../../lib/api.js").Schemas["SeriesComparison"]} Comparison
 * @typedef {(number | null)[]} Numbers
 */

/** @type {Record<string, { title: string, colour: string, dash: string }>} */
export const MODELS = {
  km: { title: "Kramers-Moyal", colour: "var(--series-1)", dash: "solid" },
  mz: { title: "Mori-Zwanzig", colour: "var(--series-5)", dash: "6px,3px" },
  emr: { title: "Empirical model reduction", colour: "var(--series-3)", dash: "2px,3px" },
  hybrid: { title: "", colour: "var(--series-2)", dash: "solid" },
};

const HOVER = "%{y:.4~g} at %{x:.4~g}";

/** @param {string} name @param {Numbers} x @param {Numbers} y @param {Trace} [style] @returns {Trace} */
export const reference = (name, x, y, style) => ({
  name,
  x,
  y,
  mode: "lines",
  line: { color: "var(--ink)", width: 1.8, ...style },
  hovertemplate: HOVER,
});

/** @param {string} model @param {Numbers} x @param {Numbers} y @param {Trace} [changes] @returns {Trace} */
export function line(model, x, y, changes) {
  const { colour: color, dash } = MODELS[model];
  const mode = y.filter((value) => value != null).length > 12 ? "lines" : "lines+markers";
  return {
    name: model,
    x,
    y,
    mode,
    line: { color, dash },
    marker: { color },
    hovertemplate: HOVER,
    ...changes,
  };
}

/** One line for each model that has something to show. @param {Comparison} data @param {Numbers} x @param {Numbers[]} rows */
export const lines = (data, x, rows) =>
  data.model.flatMap((model, index) =>
    rows[index].some((y) => y != null) ? [line(model, x, rows[index])] : [],
  );

/**
 * A shaded band, broken wherever it has no value.
 * @param {string} name @param {string} colour @param {Numbers} x @param {Numbers} [lower] @param {Numbers} [upper]
 * @returns {Trace[]}
 */
export function band(name, colour, x, lower, upper) {
  if (!lower || !upper) return [];
  /** @type {number[][]} */
  const stretches = [[]];
  lower.forEach((value, index) => (value == null ? stretches.push([]) : stretches.at(-1)?.push(index)));
  /** @param {Numbers} there @param {Numbers} back */
  const outline = (there, back) =>
    stretches
      .filter(({ length }) => length)
      .flatMap((indices) => [
        ...indices.map((i) => there[i]),
        ...indices.map((i) => back[i]).reverse(),
        null,
      ]);
  const style = { mode: "lines", line: { width: 0 }, fill: "toself", fillcolor: colour, opacity: 0.2 };
  return [{ name, x: outline(x, x), y: outline(lower, upper), hoverinfo: "skip", ...style }];
}
