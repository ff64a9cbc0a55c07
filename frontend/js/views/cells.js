/** The default page, on which a click opens the cell's series models. */

import { number, withUnits } from "../lib/format.js";
import { html, nothing } from "../lib/lit.js";
import { chosenQuantity } from "./maps/controls.js";
import { modelLink, modelsAddress } from "./maps/point.js";
import { MAP_TABS, resultPage } from "./result.js";

/** @param {import("../lib/result.js").ResultPage} page */
function answer(page) {
  const { label, units, low, median, high } = chosenQuantity(page);
  if (median == null) return nothing;
  return html`<p class="answer">
    ${withUnits(label, units)} is ${number(median)} in the median cell, and from ${number(low)} to
    ${number(high)} in nine cells out of ten.
  </p>`;
}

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
  const main = resultPage(page, { map: { onPoint }, hint });
  return () => html`${answer(page)}${main()}`;
}

export const tabs = [{ name: "explore", label: "Explore", show }, MAP_TABS.compare];
