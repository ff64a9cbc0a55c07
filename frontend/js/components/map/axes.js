/** The part of a map that Plotly draws: frame, graticule, coast, marks and colour bar. */

import { colorscale } from "../../lib/colours.js";
import { latitude, longitude, units } from "../../lib/format.js";
import { COLOUR_BAR } from "../../lib/plotly.js";
import { wrapped } from "./geometry.js";

/**
 * @typedef {import("./geometry.js").Box} Box
 * @typedef {{ point?: import("./geometry.js").Point | null, box?: Box | null }} Marks
 */

export const MARGIN = { left: 52, right: 80, top: 8, bottom: 26 };
const TICK_STEPS = [0.01, 0.02, 0.05, 0.1, 0.25, 0.5, 1, 2, 5, 10, 15, 20, 30, 60, 90];

/** @param {number} from @param {number} to @param {number} most @param {(degrees: number) => string} label */
function axis(from, to, most, label) {
  const step = TICK_STEPS.find((size) => (to - from) / size <= most) ?? 90;
  const first = Math.ceil(from / step);
  const tickvals = Array.from(
    { length: Math.floor(to / step) - first + 1 },
    (_, index) => (first + index) * step,
  );
  const look = {
    automargin: false,
    mirror: true,
    zeroline: false,
    gridcolor: "var(--graticule)",
    tickangle: 0,
  };
  return { ...look, range: [from, to], tickvals, ticktext: tickvals.map(label) };
}

/** @param {Marks} marks @param {Box} view */
function markTraces({ point, box }, view) {
  // White under black shows on any colour.
  return [
    { color: "#fff", width: 4.5 },
    { color: "#111", width: 1.8 },
  ].flatMap((line) => {
    if (box) {
      const west = wrapped((box.west + box.east) / 2, view) - (box.east - box.west) / 2;
      const east = west + box.east - box.west;
      const y = [box.south, box.south, box.north, box.north, box.south];
      return /** @type {object[]} */ ([{ x: [west, east, east, west, west], y, mode: "lines", line }]);
    }
    const marker = { size: 12, color: "rgba(0,0,0,0)", line };
    return point ? [{ x: [wrapped(point.lon, view)], y: [point.lat], mode: "markers", marker }] : [];
  });
}

/**
 * One map's traces and axes, at `rect` in a figure of `size` pixels that has no margins.
 * @param {object} panel
 * @param {import("../map.js").Frame} panel.frame
 * @param {Box} panel.view
 * @param {Marks} panel.marks
 * @param {import("./geometry.js").Rect} panel.rect
 * @param {{ width: number, height: number }} panel.size
 * @param {string} [panel.suffix] Of its axes' names: "" for the first panel, then "2", "3"...
 * @returns {import("../../lib/plotly.js").Figure}
 */
export function mapAxes({ frame, view, marks, rect, size, suffix = "" }) {
  const across = [rect.left / size.width, (rect.left + rect.width) / size.width];
  const up = [1 - (rect.top + rect.height) / size.height, 1 - rect.top / size.height];
  const colorbar = {
    ...COLOUR_BAR,

    x: across[1],
    xpad: 10,
    y: (up[0] + up[1]) / 2,
    ypad: 0,
    lenmode: "pixels",
    len: Math.max(rect.height, 110),
  };
  const [cmin, cmax] = frame.limits;
  const scale = { color: [cmin], cmin, cmax, colorscale: colorscale(frame.scale), showscale: true, colorbar };
  const { coast, stipple } = frame;
  const traces = [
    { x: [null], y: [null], mode: "markers", marker: scale },
    coast && { x: coast.lon, y: coast.lat, mode: "lines", line: { color: "var(--coast)", width: 0.7 } },
    stipple && {
      x: stipple.lon,
      y: stipple.lat,
      mode: "markers",
      name: "stipple",
      marker: { color: "#111", size: 2.4 },
    },
    ...markTraces(marks, view),
  ];
  return {
    data: traces.flatMap((trace) => (trace ? [{ ...trace, xaxis: `x${suffix}`, yaxis: `y${suffix}` }] : [])),
    layout: {
      ...size,
      margin: { l: 0, r: 0, t: 0, b: 0, autoexpand: false },
      showlegend: false,
      // Plotly's own title for the bar runs into its tick labels.
      annotations: [
        {
          text: units(frame.units),
          textangle: -90,
          showarrow: false,
          xref: "paper",
          yref: "paper",
          x: across[1],
          y: colorbar.y,
          xanchor: "center",
          yanchor: "middle",
          xshift: MARGIN.right - 9,
        },
      ],
      [`xaxis${suffix}`]: {
        ...axis(view.west, view.east, rect.width / 62, longitude),
        domain: across,
        anchor: `y${suffix}`,
      },
      [`yaxis${suffix}`]: {
        ...axis(view.south, view.north, rect.height / 48, latitude),
        domain: up,
        anchor: `x${suffix}`,
      },
    },
  };
}
