/** Plotly, loaded on first use, with the dashboard's look and with all text kept as text. */

import THEME from "../../plotly-theme.json" with { type: "json" };
import { save } from "./download.js";
import { loadScript } from "./scripts.js";
import { resolveColour } from "./theme.js";

/**
 * @typedef {Record<string, any>} Attributes Plotly's own, of a trace or a layout.
 * @typedef {{ data: Attributes[], layout: Attributes }} Figure
 */

/** @returns {Promise<typeof import("plotly.js")>} */
export const loadPlotly = () => loadScript("plotly").then(() => Reflect.get(window, "Plotly"));

/** Text that Plotly will not read as markup or as a placeholder. @param {string} text */
export function plain(text) {
  return text
    .replaceAll("&", "&amp;")
    .replaceAll("<", "&lt;")
    .replaceAll(">", "&gt;")
    .replaceAll("%{", "&#37;{")
    .replaceAll("\n", "<br>");
}

const TEXT_KEYS = new Set(THEME.textKeys);

/**
 * A copy with its text escaped and its `var(--token)` colours resolved.
 * @param {any} value @param {import("./theme.js").Theme} theme @param {string} [key] @returns {any}
 */
function prepared(value, theme, key = "") {
  if (typeof value === "string") {
    if (TEXT_KEYS.has(key)) return plain(value);
    return value.startsWith("var(--") ? resolveColour(value, theme) : value;
  }
  if (key === "z" || key === "meta") return value;
  if (Array.isArray(value)) return value.map((item) => prepared(item, theme, key));
  if (value?.constructor !== Object) return value;
  const entries = Object.entries(value).filter(([, item]) => item !== undefined);
  return Object.fromEntries(entries.map(([name, item]) => [name, prepared(item, theme, name)]));
}

export const COLOUR_BAR = { ...THEME.template.data.heatmap[0].colorbar, ticksuffix: "" };

/** @param {Figure} figure @param {import("./theme.js").Theme} theme */
function themed({ data, layout }, theme) {
  return prepared({ data, layout: { template: THEME.template, ...layout } }, theme);
}

/**
 * @param {HTMLElement} target
 * @param {Figure} figure
 * @param {import("./theme.js").Theme} theme
 * @param {Partial<import("plotly.js").Config>} [config]
 */
export async function draw(target, figure, theme, config) {
  const { data, layout } = themed(figure, theme);
  return (await loadPlotly()).react(target, data, layout, {
    displayModeBar: false,
    showTips: false,
    ...config,
  });
}

// 3 times 96 dots an inch is about the 300 that journals ask for.
export const PRINT_SCALE = 3;

/**
 * A figure's picture as an address: on white, whatever the theme. Its layout gives the width and height.
 * @param {Figure} figure @param {"png" | "svg"} format
 */
export async function toImage({ data, layout }, format, scale = format === "png" ? PRINT_SCALE : 1) {
  const onWhite = themed({ data, layout: { ...layout, paper_bgcolor: "#fff" } }, "light");
  return (await loadPlotly()).toImage(onWhite, { format, width: layout.width, height: layout.height, scale });
}

/** @param {Figure} figure @param {"png" | "svg"} format @param {string} name */
export const saveImage = async (figure, format, name) =>
  save(`${name}.${format}`, await toImage(figure, format));
