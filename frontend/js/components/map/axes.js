/** The part of a map that Plotly draws: frame, graticule, coast, contours, marks and colour bar. */

import { colourMap } from "../../lib/colours.js";
import { number, units } from "../../lib/format.js";
import { COLOUR_BAR } from "../../lib/plotly.js";
import { contours } from "./contours.js";
import { wrapped } from "./geometry.js";
import { graticule, outline } from "./graticule.js";
import { contains, placeAll } from "./projection.js";

/**
 * @typedef {import("./projection.js").Plane} Plane
 * @typedef {{ point?: import("./geometry.js").Point | null, box?: import("./geometry.js").Box | null }} Marks
 * @typedef {{ frame: import("../map.js").Frame, plane: Plane, options: import("../map.js").MapOptions }} Panel
 */

export const MARGIN = { left: 52, right: 80, top: 8, bottom: 26 };
const BAR = { gap: 10, tip: 10, shortest: 100 };

/** @param {Marks} marks @param {Plane} plane */
function markTraces({ point, box }, plane) {
  // White under black shows on any colour.
  return [
    { color: "#fff", width: 4.5 },
    { color: "#111", width: 1.8 },
  ].flatMap((line) => {
    if (box) {
      const west = wrapped((box.west + box.east) / 2, plane.view) - (box.east - box.west) / 2;
      const around = outline({ ...box, west, east: west + box.east - box.west });
      return /** @type {object[]} */ ([{ ...placeAll(plane, around), mode: "lines", line }]);
    }
    const marker = { size: 12, color: "rgba(0,0,0,0)", line };
    const at = point && placeAll(plane, { lon: [wrapped(point.lon, plane.view)], lat: [point.lat] });
    return at ? [{ ...at, mode: "markers", marker }] : [];
  });
}

/** Dashed where negative, with the value on each level's longest line. @param {Panel} panel */
async function contourLayer({ frame, plane, options }) {
  const found = options.contours ? await contours(frame) : [];
  const look = {
    showarrow: false,
    font: { size: 10, color: "#111" },
    bgcolor: "rgba(255,255,255,0.75)",
    borderpad: 0,
  };
  return {
    lines: found.map(({ value, lines }) => ({
      ...placeAll(plane, lines),
      mode: "lines",
      name: `contour ${value}`,
      line: { color: "#111", width: 0.7, dash: value < 0 ? "3px,2px" : "solid" },
    })),
    labels: found.flatMap(({ value, label }) => {
      if (!label || !contains(plane.view, label.lon, label.lat)) return [];
      const [x, y] = plane.place(label.lon, label.lat);
      return [{ ...look, x, y, text: number(value, 6) }];
    }),
  };
}

/** Its pointed ends have the colours of values past the limits. @param {Panel} panel @param {number} x @param {number} y @param {number} height */
function colourBar({ frame, options }, x, y, height) {
  const { colours, under, over } = colourMap(frame.scale, options.colours);
  const [cmin, cmax] = frame.limits;
  const len = Math.max(height - 2 * BAR.tip, BAR.shortest);
  const colorbar = { ...COLOUR_BAR, x, xpad: BAR.gap, y, ypad: 0, lenmode: "pixels", len };
  const colorscale = colours.map((colour, index) => [index / (colours.length - 1), colour]);
  const [left, right] = [BAR.gap, BAR.gap + COLOUR_BAR.thickness];
  const paper = { xref: "paper", yref: "paper" };
  /** @param {string} fillcolor @param {number} side */
  const tip = (fillcolor, side) => ({
    ...{ ...paper, xsizemode: "pixel", ysizemode: "pixel", xanchor: x, yanchor: y },
    ...{ type: "path", fillcolor, line: { width: 0 } },
    path: `M${left},${(side * len) / 2}H${right}L${(left + right) / 2},${side * (len / 2 + BAR.tip)}Z`,
  });
  // Plotly's own title for the bar runs into its tick labels.
  const title = { ...paper, x, y, xanchor: "center", yanchor: "middle", xshift: MARGIN.right - 9 };
  return {
    trace: {
      x: [null],
      y: [null],
      mode: "markers",
      marker: { color: [cmin], cmin, cmax, colorscale, showscale: true, colorbar },
    },
    tips: [tip(under, -1), tip(over, 1)],
    title: { ...title, text: units(frame.units), textangle: -90, showarrow: false },
  };
}

/**
 * One map's traces and axes, at `rect` in a figure of `size` pixels that has no margins.
 * @param {Panel} panel
 * @param {import("./geometry.js").Rect} rect
 * @param {{ width: number, height: number }} size
 * @param {string} [suffix] Of its axes' names: "" for the first panel, then "2", "3"...
 * @returns {Promise<import("../../lib/plotly.js").Figure>}
 */
export async function mapAxes(panel, rect, size, suffix = "") {
  const { frame, plane, options } = panel;
  const across = [rect.left / size.width, (rect.left + rect.width) / size.width];
  const up = [1 - (rect.top + rect.height) / size.height, 1 - rect.top / size.height];
  const bar = colourBar(panel, across[1], (up[0] + up[1]) / 2, rect.height);
  const [grid, levels] = [graticule(plane, rect), await contourLayer(panel)];
  const { coast, stipple } = frame;
  const traces = [
    bar.trace,
    ...grid.lines,
    coast && { ...placeAll(plane, coast), mode: "lines", line: { color: "var(--coast)", width: 0.7 } },
    ...levels.lines,
    stipple && {
      ...placeAll(plane, stipple),
      mode: "markers",
      name: "stipple",
      marker: { color: "#111", size: 2.4 },
    },
    ...markTraces(options.marks ?? {}, plane),
  ];
  const [x, y] = [`x${suffix}`, `y${suffix}`];
  return {
    data: traces.flatMap((trace) => (trace ? [{ ...trace, xaxis: x, yaxis: y }] : [])),
    layout: {
      ...size,
      margin: { l: 0, r: 0, t: 0, b: 0, autoexpand: false },
      showlegend: false,
      annotations: [
        bar.title,
        ...[...grid.labels, ...levels.labels].map((label) => ({ ...label, xref: x, yref: y })),
      ],
      shapes: bar.tips,
      [`xaxis${suffix}`]: { ...grid.xaxis, domain: across, anchor: y },
      [`yaxis${suffix}`]: { ...grid.yaxis, domain: up, anchor: x },
    },
  };
}
