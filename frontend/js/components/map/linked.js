import { fieldMap } from "../map.js";
import { boxText, parseBox } from "./geometry.js";

/** The point or box that the URL names. @param {import("../../lib/page.js").Page} page */
export function selection(page) {
  const [lat, lon] = [page.number("lat"), page.number("lon")];
  return { point: lat === null || lon === null ? null : { lat, lon }, box: parseBox(page.get("box")) };
}

/**
 * A map whose zoom, point and box are the URL's `zoom`, `lat`, `lon` and `box`. So all on a page are linked.
 * @param {import("../../lib/page.js").Page} page
 * @param {import("../map.js").MapOptions} [options]
 */
export function linkedMap(page, options) {
  const map = fieldMap({
    onPoint: (lat, lon) => page.set({ lat, lon, box: null }),
    onBox: (box) => page.set({ box: boxText(box), lat: null, lon: null }),
    onZoom: (box) => page.set({ zoom: boxText(box) }),
    ...options,
  });
  page.watch(["zoom"], () => map.zoom(parseBox(page.get("zoom"))));
  page.watch(["lat", "lon", "box"], () => map.mark(selection(page)));
  page.watch(["drag"], () => (map.tool = page.get("drag") ?? "zoom"));
  return map;
}
