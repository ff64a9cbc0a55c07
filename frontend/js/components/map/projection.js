/** A box of degrees laid on a plane. */

import { loadD3 } from "../../lib/scripts.js";
import { aspect, wrapped } from "./geometry.js";

/**
 * @typedef {import("./geometry.js").Box} Box
 * @typedef {import("./geometry.js").Point} Point
 * @typedef {object} Plane
 * @property {Box} view The part of the Earth that it shows.
 * @property {boolean} isFlat Whether its coordinates are the degrees themselves.
 * @property {number[]} x From left to right.
 * @property {number[]} y From bottom to top.
 * @property {number} aspect Width over height.
 * @property {(lon: number, lat: number) => number[]} place
 * @property {(spot: import("./gestures.js").Spot) => Point | null} at Null off the map.
 */

export const PROJECTIONS = {
  flat: "Equirectangular",
  lambert: "Lambert equal-area",
  robinson: "Robinson",
  north: "North polar",
  south: "South polar",
};
const MESH = 72;
const ROOM_FOR_LABELS = 0.05;
const INSIDE_DEGREES = 1e-6; // a meridian opposite the centre belongs to both edges

/** @param {Box} box @param {number} lon @param {number} lat */
export const contains = ({ south, north, west, east }, lon, lat) =>
  lat >= south && lat <= north && lon >= west && lon <= east;

/** Equirectangular, and true to scale at the middle latitude. @param {Box} view @returns {Plane} */
export function flatPlane(view) {
  const { south, north, west, east } = view;
  return {
    view,
    isFlat: true,
    x: [west, east],
    y: [south, north],
    aspect: aspect(view),
    place: (lon, lat) => [lon, lat],
    at: ({ x, y }) => ({ lat: north - y * (north - south), lon: west + x * (east - west) }),
  };
}

/** A polar map ends at the equator, unless the box lies wholly beyond it. @param {Box} box @param {string} name */
function hemisphere(box, name) {
  if (name === "north") return { ...box, south: Math.max(box.south, box.north > 0 ? 0 : -80) };
  return name === "south" ? { ...box, north: Math.min(box.north, box.south < 0 ? 0 : 80) } : box;
}

/** @param {Box} box @param {string | null} [name] One of `PROJECTIONS`. @returns {Promise<Plane>} */
export async function project(box, name) {
  if (!name || name === "flat" || !Object.hasOwn(PROJECTIONS, name)) return flatPlane(box);
  const d3 = await loadD3();
  const view = hemisphere(box, name);
  const { south, north, west, east } = view;
  const [middle, tilt] = [
    (west + east) / 2,
    { north: 90, south: -90, lambert: (south + north) / 2 }[name] ?? 0,
  ];
  const make = { robinson: d3.geoRobinson, lambert: d3.geoAzimuthalEqualArea }[name] ?? d3.geoStereographic;
  const projection = make().rotate([-middle, -tilt]).scale(1).translate([0, 0]).reflectY(true);
  /** @type {Plane["place"]} */
  const place = (lon, lat) => projection([lon + Math.sign(middle - lon) * INSIDE_DEGREES, lat]) ?? [NaN, NaN];
  const mesh = Array.from({ length: (MESH + 1) ** 2 }, (_, node) =>
    place(
      west + ((node % (MESH + 1)) / MESH) * (east - west),
      south + (Math.floor(node / (MESH + 1)) / MESH) * (north - south),
    ),
  );
  const [x, y] = [0, 1].map((axis) => {
    const values = mesh.map((point) => point[axis]).filter(Number.isFinite);
    const [low, high] = [Math.min(...values), Math.max(...values)];
    return [low - ROOM_FOR_LABELS * (high - low), high + ROOM_FOR_LABELS * (high - low)];
  });
  const [width, height] = [x[1] - x[0], y[1] - y[0]];
  /** @type {Plane["at"]} */
  function at(spot) {
    const [across, up] = [x[0] + spot.x * width, y[1] - spot.y * height];
    const [turned, lat] = projection.invert?.([across, up]) ?? [NaN, NaN];
    const lon = wrapped(turned, view);
    if (!contains(view, lon, lat)) return null;
    // Outside the outline an inverse still names a place, but that place is drawn elsewhere.
    const back = place(lon, lat);
    return Math.hypot(back[0] - across, back[1] - up) < width / 1000 ? { lat, lon } : null;
  }
  return { view, isFlat: false, x, y, aspect: width / height, place, at };
}

/** Lines or dots on the plane, broken where they leave it. @param {Plane} plane @param {import("../map.js").Points} points */
export function placeAll({ isFlat, view, place }, { lat, lon }) {
  if (isFlat) return { x: lon, y: lat };
  const placed = lon.map((east, index) => {
    const north = lat[index];
    return east !== null && north !== null && contains(view, east, north) ? place(east, north) : [null, null];
  });
  return { x: placed.map(([x]) => x), y: placed.map(([, y]) => y) };
}

/** The degrees that a rectangle on the screen covers, if any. @param {Plane} plane @param {import("./gestures.js").Spot[]} corners @returns {Box | null} */
export function covered({ at }, [from, to]) {
  const shares = Array.from({ length: MESH + 1 }, (_, step) => step / MESH);
  const points = shares.flatMap((across) =>
    shares.flatMap(
      (down) => at({ x: from.x + across * (to.x - from.x), y: from.y + down * (to.y - from.y) }) ?? [],
    ),
  );
  const [lats, lons] = [points.map(({ lat }) => lat), points.map(({ lon }) => lon)];
  const [south, north, west, east] = [lats, lons].flatMap((all) => [Math.min(...all), Math.max(...all)]);
  return south < north && west < east ? { south, north, west, east } : null;
}
