/** Colour scales that are safe for colour blindness, and limits for them. */

import THEME from "../../plotly-theme.json" with { type: "json" };

/** @typedef {"diverging" | "sequential"} Scale */

/** The scale in Plotly's form. @param {Scale} scale @returns {[number, string][]} */
export function colorscale(scale) {
  return THEME.scales[scale].colours.split(" ").map((hex, index, all) => [index / (all.length - 1), hex]);
}

const SAMPLE_SIZE = 20_000;

/**
 * The 0.5th to 99.5th percentile, so that a few extreme cells do not wash out the rest.
 * A diverging scale is centred on zero.
 * @param {Float32Array} values
 * @param {Scale} scale
 * @returns {[number, number]}
 */
export function robustLimits(values, scale) {
  const stride = Math.ceil(values.length / SAMPLE_SIZE);
  const sample = values.filter((value, index) => index % stride === 0 && Number.isFinite(value)).sort();
  const [low, high] = [0.005, 0.995].map((share) => sample[Math.round(share * (sample.length - 1))] ?? 0);
  const reach = Math.max(Math.abs(low), Math.abs(high)) || 1;
  if (scale === "diverging") return [-reach, reach];
  return low < high ? [low, high] : [low - reach / 2, high + reach / 2];
}
