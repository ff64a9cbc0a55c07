/** Meridians and parallels with their labels: Plotly's own axes on a flat map, and curves on any other. */

import { latitude, longitude } from "../../lib/format.js";
import { placeAll } from "./projection.js";

/**
 * @typedef {import("./geometry.js").Box} Box
 * @typedef {import("./projection.js").Plane} Plane
 */

const TICK_STEPS = [0.01, 0.02, 0.05, 0.1, 0.25, 0.5, 1, 2, 5, 10, 15, 20, 30, 60, 90];
const PIXELS_PER_MERIDIAN = 62;
const PIXELS_PER_PARALLEL = 48;
const POINTS_PER_CURVE = 90;

/** Round degrees. @param {number} from @param {number} to @param {number} most */
function ticks(from, to, most) {
  const step = TICK_STEPS.find((size) => (to - from) / size <= most) ?? 90;
  const first = Math.ceil(from / step);
  return Array.from({ length: Math.floor(to / step) - first + 1 }, (_, index) => (first + index) * step);
}

/** Paths along meridians and parallels, given by their corners as [lon, lat]. @param {number[][][]} paths */
function curves(paths) {
  const points = paths.flatMap((corners) => [
    ...corners
      .slice(1)
      .flatMap((to, index) =>
        Array.from({ length: POINTS_PER_CURVE + 1 }, (_, step) =>
          corners[index].map((from, axis) =>
            step < POINTS_PER_CURVE ? from + ((to[axis] - from) * step) / POINTS_PER_CURVE : to[axis],
          ),
        ),
      ),
    [null, null],
  ]);
  return { lon: points.map(([lon]) => lon), lat: points.map(([, lat]) => lat) };
}

/** @param {Box} box */
export const outline = ({ south, north, west, east }) =>
  curves([
    [
      [west, south],
      [east, south],
      [east, north],
      [west, north],
      [west, south],
    ],
  ]);

/** @param {number[]} range @param {number} most @param {(degrees: number) => string} label */
function flatAxis(range, most, label) {
  const tickvals = ticks(range[0], range[1], most);
  const look = {
    automargin: false,
    mirror: true,
    zeroline: false,
    gridcolor: "var(--graticule)",
    tickangle: 0,
  };
  return { ...look, range, tickvals, ticktext: tickvals.map(label) };
}

/** A label just off the map's edge, which runs along one `axis` of [lon, lat]. @param {Plane} plane @param {number[]} edge @param {number} axis */
function edgeLabel({ place, view }, edge, axis) {
  const middle = [(view.west + view.east) / 2, (view.south + view.north) / 2];
  /** @param {number} moved */
  function direction(moved) {
    const [lon, lat] = edge.map((at, index) =>
      index === moved ? at + (at < middle[index] ? 0.01 : -0.01) : at,
    );
    return place(lon, lat).map((at, index) => at - place(edge[0], edge[1])[index]);
  }
  const [[x, y], along, inward] = [place(edge[0], edge[1]), direction(axis), direction(1 - axis)];
  const side = Math.sign(along[1] * inward[0] - along[0] * inward[1]);
  const angle = Math.atan2(side * along[0], -side * along[1]);
  const look = { showarrow: false, font: { size: 11, color: "var(--muted)" }, borderpad: 0 };
  return {
    ...look,
    text: [longitude, latitude][axis](edge[axis]),
    x,
    y,
    xshift: 22 * Math.cos(angle),
    yshift: 11 * Math.sin(angle),
  };
}

/** @param {Plane} plane @param {import("./geometry.js").Rect} rect */
export function graticule(plane, rect) {
  const { south, north, west, east } = plane.view;
  if (plane.isFlat) {
    const xaxis = flatAxis(plane.x, rect.width / PIXELS_PER_MERIDIAN, longitude);
    return {
      xaxis,
      yaxis: flatAxis(plane.y, rect.height / PIXELS_PER_PARALLEL, latitude),
      lines: [],
      labels: [],
    };
  }
  /** @param {number[][]} path */
  function pixels(path) {
    const { lon, lat } = curves([path]);
    const placed = lon.slice(0, -1).map((each, index) => plane.place(each ?? 0, lat[index] ?? 0));
    const steps = placed
      .slice(1)
      .map(([x, y], index) => Math.hypot(x - placed[index][0], y - placed[index][1]));
    return (steps.reduce((sum, step) => sum + step) * rect.width) / (plane.x[1] - plane.x[0]);
  }
  const parallel = (/** @type {number} */ lat) => [
    [west, lat],
    [east, lat],
  ];
  const meridian = (/** @type {number} */ lon) => [
    [lon, south],
    [lon, north],
  ];
  // Longitudes are written along the longer parallel.
  const rim = pixels(parallel(north)) > 1.01 * pixels(parallel(south)) ? north : south;
  const closes =
    Math.hypot(...plane.place(west, rim).map((at, axis) => at - plane.place(east, rim)[axis])) < 1e-4;
  const lons = ticks(west, east, Math.max(4, Math.min(14, pixels(parallel(rim)) / PIXELS_PER_MERIDIAN)));
  const lats = ticks(south, north, pixels(meridian(west)) / PIXELS_PER_PARALLEL);
  const labels = [
    ...(pixels(parallel(rim)) > 1 ? lons : [])
      .filter((lon) => !closes || lon < east)
      .map((lon) => edgeLabel(plane, [lon, rim], 0)),
    ...lats
      .filter((lat) => Math.abs(lat) < 90 && Math.abs(lat - rim) > (north - south) / 30)
      .map((lat) => ({
        ...edgeLabel(plane, [west, lat], 1),
        ...(closes && { bgcolor: "var(--surface)", xshift: 0, yshift: 0 }),
      })),
  ];
  /** @param {import("../map.js").Points} points @param {string} color */
  const line = (points, color) => ({ ...placeAll(plane, points), mode: "lines", line: { color, width: 1 } });
  const lines = [
    line(curves([...lons.map(meridian), ...lats.map(parallel)]), "var(--graticule)"),
    line(closes ? curves([parallel(south), parallel(north)]) : outline(plane.view), "var(--line-strong)"),
  ];
  return {
    xaxis: { visible: false, range: plane.x },
    yaxis: { visible: false, range: plane.y },
    lines,
    labels,
  };
}
