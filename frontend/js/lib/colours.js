/** Colour scales that are safe for colour blindness. */

import THEME from "../../plotly-theme.json" with { type: "json" };

/** @typedef {"diverging" | "sequential"} Scale */

/** The scale in Plotly's form. @param {Scale} scale @returns {[number, string][]} */
export function colorscale(scale) {
  return THEME.scales[scale].colours.split(" ").map((hex, index, all) => [index / (all.length - 1), hex]);
}
