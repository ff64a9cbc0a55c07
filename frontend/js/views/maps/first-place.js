import { selection } from "../../components/map/linked.js";

/** The cell with a value that is nearest the middle. @param {{ lat: number[], lon: number[], values: Float32Array }} frame */
function centralCell({ lat, lon, values }) {
  let [best, nearest] = [-1, Infinity];
  values.forEach((value, cell) => {
    const distance = Math.hypot(
      Math.floor(cell / lon.length) - (lat.length - 1) / 2,
      (cell % lon.length) - (lon.length - 1) / 2,
    );
    if (distance < nearest && !Number.isNaN(value)) [best, nearest] = [cell, distance];
  });
  return best < 0
    ? {}
    : { lat: +lat[Math.floor(best / lon.length)].toFixed(4), lon: +lon[best % lon.length].toFixed(4) };
}

/** Start at the middle of the map, unless the address names a place. @param {import("../../lib/page.js").Page} page */
export function firstPlace(page) {
  let first = true;
  return (/** @type {Parameters<typeof centralCell>[0]} */ frame) => {
    const { point, box } = selection(page);
    if (first && !point && !box) page.set(centralCell(frame), { replace: true });
    first = false;
  };
}
