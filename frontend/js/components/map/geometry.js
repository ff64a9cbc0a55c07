/** Where things are on a map: cells, boxes of degrees, and rectangles of pixels. */

/**
 * @typedef {{ south: number, north: number, west: number, east: number }} Box
 * @typedef {{ left: number, top: number, width: number, height: number }} Rect
 * @typedef {{ lat: number, lon: number }} Point
 */

// A lone cell has no neighbour to give it a size, so it gets ERA5's.
const LONE_CELL_DEGREES = 0.25;

/** The bounds of cells with these ascending centres. @param {number[]} centres */
export function cellEdges(centres) {
  const inner = centres.slice(1).map((centre, index) => (centre + centres[index]) / 2);
  const last = centres.length - 1;
  if (!last) return [centres[0] - LONE_CELL_DEGREES / 2, centres[0] + LONE_CELL_DEGREES / 2];
  return [2 * centres[0] - inner[0], ...inner, 2 * centres[last] - inner[last - 1]];
}

/** The cell that holds `position`, or -1. @param {number[]} edges @param {number} position */
export function cellAt(edges, position) {
  if (!(position >= edges[0] && position <= edges[edges.length - 1])) return -1;
  let [low, high] = [0, edges.length - 1];
  while (high - low > 1) {
    const middle = (low + high) >> 1;
    if (edges[middle] <= position) low = middle;
    else high = middle;
  }
  return low;
}

/** @param {{ lat: number[], lon: number[] }} grid @returns {Box} */
export function extent({ lat, lon }) {
  const [rows, columns] = [cellEdges(lat), cellEdges(lon)];
  const [south, north] = [Math.max(-90, rows[0]), Math.min(90, rows[lat.length])];
  return { south, north, west: columns[0], east: columns[lon.length] };
}

/** Width over height, true at the box's middle latitude. @param {Box} box */
export function aspect({ south, north, west, east }) {
  return ((east - west) * Math.cos(((south + north) / 2) * (Math.PI / 180))) / (north - south);
}

/** The largest rectangle of an aspect, centred in `room`. @param {number} shape @param {Rect} room @returns {Rect} */
export function fit(shape, room) {
  const width = Math.max(24, Math.round(Math.min(room.width, room.height * shape)));
  const height = Math.max(24, Math.round(Math.min(room.height, room.width / shape)));
  const left = room.left + Math.round((room.width - width) / 2);
  return { left, top: room.top + Math.round((room.height - height) / 2), width, height };
}

/** The box scaled about its centre, then moved to lie in `bounds`. @param {Box} box @param {Box} bounds @returns {Box} */
export function within(box, bounds, factor = 1) {
  /** @param {number} low @param {number} high @param {number} least @param {number} most */
  function span(low, high, least, most) {
    const size = Math.min(Math.max((high - low) * factor, (most - least) / 1000), most - least);
    const start = Math.min(Math.max((low + high - size) / 2, least), most - size);
    return [start, start + size];
  }
  const [south, north] = span(box.south, box.north, bounds.south, bounds.north);
  const [west, east] = span(box.west, box.east, bounds.west, bounds.east);
  return { south, north, west, east };
}

/** The same meridian in the numbers that a box uses, such as 0 to 360. @param {number} lon @param {Box} box */
export const wrapped = (lon, { west, east }) => lon - 360 * Math.round((lon - (west + east) / 2) / 360);

/** "south,north,west,east", for the URL. @param {Box | null} box */
export function boxText(box) {
  return box && [box.south, box.north, box.west, box.east].map((side) => +side.toFixed(3)).join(",");
}

/** @param {string | null} text @returns {Box | null} */
export function parseBox(text) {
  const sides = text?.split(",").map(parseFloat) ?? [];
  const [south, north, west, east] = sides;
  const valid = sides.length === 4 && sides.every(Number.isFinite) && south < north && west !== east;
  return valid ? { south, north, west, east: east < west ? east + 360 : east } : null;
}
