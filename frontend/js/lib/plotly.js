/** Plotly, loaded on first use, with the dashboard's look and with all text kept as text. */

import { save } from "./download.js";
import { seriesColour } from "./colours.js";
import { resolveColour } from "./theme.js";

/**
 * @typedef {Record<string, any>} Attributes Plotly's own, of a trace or a layout.
 * @typedef {{ data: Attributes[], layout: Attributes }} Figure
 */

/** @type {Promise<typeof import("plotly.js")> | undefined} */
let loading;

export function loadPlotly() {
  return (loading ??= new Promise((resolve, reject) => {
    const script = Object.assign(document.createElement("script"), { src: "/vendor/plotly.min.js" });
    script.onload = () => resolve(Reflect.get(window, "Plotly"));
    script.onerror = () => reject(new Error("The plotting library did not load. Reload the page."));
    document.head.append(script);
  }));
}

/** Text that Plotly will not read as markup or as a placeholder. @param {string} text */
export function plain(text) {
  return text
    .replaceAll("&", "&amp;")
    .replaceAll("<", "&lt;")
    .replaceAll(">", "&gt;")
    .replaceAll("%{", "&#37;{")
    .replaceAll("\n", "<br>");
}

const TEXT_KEYS = new Set(["name", "text", "hovertext", "ticktext", "labels", "customdata", "x", "y"]);

/**
 * A copy with its text escaped and its `var(--token)` colours resolved.
 * @param {any} value @param {import("./theme.js").Theme} theme @param {string} [key] @returns {any}
 */
function prepared(value, theme, key = "") {
  if (typeof value === "string") {
    if (TEXT_KEYS.has(key)) return plain(value);
    return value.startsWith("var(--") ? resolveColour(value, theme) : value;
  }
  if (Array.isArray(value)) return value.map((item) => prepared(item, theme, key));
  if (value?.constructor !== Object) return value;
  const entries = Object.entries(value).filter(([, item]) => item !== undefined);
  return Object.fromEntries(entries.map(([name, item]) => [name, prepared(item, theme, name)]));
}

const AXIS = {
  automargin: true,
  gridcolor: "var(--sunken)",
  linecolor: "var(--line-strong)",
  tickcolor: "var(--line-strong)",
  zerolinecolor: "var(--line-strong)",
  showline: true,
  ticks: "outside",
  ticklen: 4,
  exponentformat: "power",
  title: { standoff: 8, font: { size: 12 } },
  tickfont: { size: 11, color: "var(--muted)" },
};

export const COLOUR_BAR = {
  thickness: 12,
  outlinewidth: 0,
  exponentformat: "power",
  tickfont: { size: 11, color: "var(--muted)" },
  title: { side: "right", font: { size: 12 } },
};

const TEMPLATE = {
  data: {
    scatter: [{ line: { width: 1.6 } }],
    heatmap: [{ colorbar: { ...COLOUR_BAR, ticksuffix: "\u2003" } }],
  },
  layout: {
    font: { family: "Helvetica, Arial, sans-serif", size: 12, color: "var(--ink)" },
    paper_bgcolor: "rgba(0,0,0,0)",
    plot_bgcolor: "rgba(0,0,0,0)",
    colorway: Array.from({ length: 8 }, (_, index) => seriesColour(index)),
    margin: { l: 56, r: 14, t: 12, b: 40 },
    legend: { orientation: "h", x: 0, y: 1.01, yanchor: "bottom" },
    hoverlabel: {
      bgcolor: "var(--surface)",
      bordercolor: "var(--line-strong)",
      font: { color: "var(--ink)" },
      namelength: 40,
    },
    xaxis: AXIS,
    yaxis: AXIS,
  },
};

/** @param {Figure} figure @param {import("./theme.js").Theme} theme */
function themed({ data, layout }, theme) {
  return prepared({ data, layout: { template: TEMPLATE, ...layout } }, theme);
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
 * Save a figure for print: on white, whatever the theme. Its layout gives the width and height.
 * @param {Figure} figure @param {"png" | "svg"} format @param {string} name
 */
export async function saveImage({ data, layout }, format, name) {
  const onWhite = themed({ data, layout: { ...layout, paper_bgcolor: "#fff" } }, "light");
  const options = {
    format,
    width: layout.width,
    height: layout.height,
    scale: format === "png" ? PRINT_SCALE : 1,
  };
  save(`${name}.${format}`, await (await loadPlotly()).toImage(onWhite, options));
}
