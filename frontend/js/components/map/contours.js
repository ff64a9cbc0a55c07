/** Contour lines of a frame at round values between its colour limits. */

import { loadD3 } from "../../lib/scripts.js";

/** @typedef {{ value: number, lines: import("../map.js").Points, label?: { lat: number, lon: number } }} Contour */

const LEVELS = 6;
const SHORTEST_LABELLED = 8; // cells

/** The degrees at a fractional index. @param {number[]} centres @param {number} index */
function between(centres, index) {
  const below = Math.floor(index);
  return centres[below] + (index - below) * (centres[Math.ceil(index)] - centres[below]);
}

/** @param {import("../map.js").Frame} frame @returns {Promise<Contour[]>} */
export async function contours({ lat, lon, values, limits: [low, high] }) {
  const d3 = await loadD3();
  /** D3 closes each ring along the grid's edge and around empty cells, where there is no contour. @param {number[]} point */
  const isBetweenValues = ([column, row]) =>
    column >= 0 &&
    column <= lon.length - 1 &&
    [Math.floor, Math.ceil].every((round) =>
      Number.isFinite(values[round(row) * lon.length + round(column)]),
    );
  /** Beside an empty cell, D3 puts the point at its neighbour's centre. @param {number[]} point @param {number} level */
  const isCrossing = ([column, row], level) =>
    !Number.isInteger(column) || !Number.isInteger(row) || values[row * lon.length + column] === level;
  const tracer = d3
    .contours()
    .size([lon.length, lat.length])
    .thresholds(d3.ticks(low, high, LEVELS));
  return tracer([...values]).map(({ value, coordinates }) => {
    /** @type {number[][][]} */
    const runs = [];
    for (const ring of coordinates.flat()) {
      runs.push([]);
      for (const point of ring.map((position) => position.map((index) => index - 0.5))) {
        if (isBetweenValues(point) && isCrossing(point, value))
          runs.at(-1)?.push([between(lon, point[0]), between(lat, point[1])]);
        else if (runs.at(-1)?.length) runs.push([]);
      }
    }
    const points = runs.flatMap((run) => [...run, [null, null]]);
    const longest = runs.reduce((best, run) => (run.length > best.length ? run : best), []);
    const middle = longest.length >= SHORTEST_LABELLED && longest[longest.length >> 1];
    return {
      value,
      lines: { lon: points.map(([east]) => east), lat: points.map(([, north]) => north) },
      label: middle ? { lon: middle[0], lat: middle[1] } : undefined,
    };
  });
}
