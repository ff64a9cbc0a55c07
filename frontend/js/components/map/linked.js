import { fieldMap } from "../map.js";
import { boxText, parseBox } from "./geometry.js";

/** The point or box that the URL names. @param {import("../../lib/page.js").Page} page */
export function selection(page) {
  const [lat, lon] = [page.number("lat"), page.number("lon")];
  return { point: lat === null || lon === null ? null : { lat, lon }, box: parseBox(page.get("box")) };
}

/**
 * A map whose zoom, point, box and style are the URL's. So all on a page are linked.
 * @param {import("../../lib/page.js").Page} page
 * @param {import("../map.js").Frame} frame
 * @param {import("../map.js").MapOptions} [options]
 */
export const linkedMap = (page, frame, options) =>
  fieldMap(frame, {
    marks: selection(page),
    zoom: parseBox(page.get("zoom")),
    tool: page.get("drag") ?? undefined,
    projection: page.get("projection"),
    colours: page.get("colours"),
    contours: page.get("contours") === "true",
    onPoint: (lat, lon) => page.set({ lat, lon, box: null }),
    onBox: (box) => page.set({ box: boxText(box), lat: null, lon: null }),
    onZoom: (box) => page.set({ zoom: boxText(box) }),
    ...options,
  });
