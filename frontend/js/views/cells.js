/** The default page, on which a click opens the cell's series models. */

import { modelLink, modelsAddress } from "./maps/point.js";
import { MAP_TABS, resultPage } from "./result.js";

/** @param {import("../lib/result.js").ResultPage} page */
function show(page) {
  /** @param {number} lat @param {number} lon */
  function onPoint(lat, lon) {
    // The back button then returns to this cell's values.
    page.set({ lat, lon, box: null });
    if (page.canWrite) location.assign(modelsAddress(page, { lat, lon }));
  }
  if (!page.dataset.is_grid) return resultPage(page, { controls: () => modelLink(page, null) });
  const hint = page.canWrite ? "Click a cell to open its series models, or type a place for its values." : "";
  return resultPage(page, { map: { onPoint }, hint });
}

export const tabs = [{ name: "explore", label: "Explore", show }, MAP_TABS.compare];
