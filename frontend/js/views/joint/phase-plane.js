/** The plane of two variables' values: where they lie, where the drift takes them, and the noise's shape. */

import { withUnits } from "../../lib/format.js";

/**
 * @typedef {import("../../lib/api.js").Schemas["PhasePlane"]} Plane
 * @typedef {{ x: number, y: number, row: number, column: number, at: (name: Gridded) => number }} Point
 * @typedef {"drift_x" | "drift_y" | "diffusion_x" | "diffusion_y" | "noise_correlation"} Gridded
 */

const LEAST_SHARE = 2e-4;
const ELLIPSE_EVERY = 3;
const ELLIPSE_CORNERS = 32;

/** The mesh points near which there is data. @param {Plane} plane @returns {Point[]} */
function occupied(plane) {
  return plane.y
    .flatMap((y, row) =>
      plane.x.map((x, column) => ({
        x,
        y,
        row,
        column,
        at: (/** @type {Gridded} */ name) => plane[name][row][column] ?? 0,
      })),
    )
    .filter(({ row, column }) => plane.share[row][column] >= LEAST_SHARE);
}

/** The factor that makes the longest of some vectors `cells` mesh cells long. @param {Plane} plane @param {number[][]} vectors @param {number} cells */
function toFit({ x, y }, vectors, cells) {
  const lengths = vectors.map(([u, v]) => Math.hypot(u / (x[1] - x[0]), v / (y[1] - y[0])));
  return cells / (Math.max(0, ...lengths) || 1);
}

/** @param {Plane} plane @param {Point[]} points */
function arrows(plane, points) {
  const drifts = points.map(({ at }) => [at("drift_x"), at("drift_y")]);
  const scale = toFit(plane, drifts, 1.5);
  return {
    name: "Drift",
    x: points.flatMap(({ x }, n) => [x, x + scale * drifts[n][0], null]),
    y: points.flatMap(({ y }, n) => [y, y + scale * drifts[n][1], null]),
    customdata: drifts.flatMap((drift) => [drift, drift, drift]),
    mode: "lines+markers",
    line: { width: 1.2, color: "var(--ink)" },
    marker: {
      symbol: "arrow",
      angleref: "previous",
      size: points.flatMap(() => [0, 7, 0]),
      color: "var(--ink)",
      opacity: 1,
      line: { width: 0 },
    },
    hovertemplate: "Drift (%{customdata[0]:.3~g}, %{customdata[1]:.3~g})<extra></extra>",
  };
}

/** @param {Plane} plane @param {Point[]} points */
function ellipses(plane, points) {
  const spaced = points.filter(
    ({ row, column }) => row % ELLIPSE_EVERY === 1 && column % ELLIPSE_EVERY === 1,
  );
  const scale = toFit(
    plane,
    spaced.map(({ at }) => [at("diffusion_x"), at("diffusion_y")]),
    1.7,
  );
  const angles = Array.from({ length: ELLIPSE_CORNERS + 1 }, (_, n) => (2 * Math.PI * n) / ELLIPSE_CORNERS);
  /** @param {(point: Point, angle: number) => number} place */
  const outlines = (place) =>
    spaced.flatMap((point) => [...angles.map((angle) => place(point, angle)), null]);
  return {
    name: "Noise",
    x: outlines(({ x, at }, angle) => x + scale * at("diffusion_x") * Math.cos(angle)),
    y: outlines(
      ({ y, at }, angle) =>
        y + scale * at("diffusion_y") * Math.cos(angle - Math.acos(at("noise_correlation"))),
    ),
    mode: "lines",
    line: { width: 1.6, color: "var(--series-2)" },
    hoverinfo: "skip",
  };
}

/** @param {Plane} plane @returns {Partial<import("../../components/old/chart.js").ChartSpec>} */
export function phasePlane(plane) {
  const points = occupied(plane);
  const density = {
    type: "heatmap",
    name: "Share of the values",
    x: plane.x,
    y: plane.y,
    z: plane.share.map((row) => row.map(Math.sqrt)),
    colorscale: [
      [0, "rgba(70, 130, 200, 0)"],
      [1, "rgba(70, 130, 200, 0.7)"],
    ],
    showscale: false,
    hoverinfo: "skip",
  };
  return {
    label: `Phase plane, ${plane.when}`,
    x: withUnits(plane.labels.x, plane.units.x),
    y: withUnits(plane.labels.y, plane.units.y),
    traces: [density, ellipses(plane, points), arrows(plane, points)],
    layout: { hovermode: "closest" },
  };
}
