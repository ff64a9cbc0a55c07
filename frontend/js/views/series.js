/** Series models: the choice of a series, or one job's comparison of the models. */

import { stylesheet } from "../lib/dom.js";
import { showChooser } from "./series/chooser.js";
import { showComparison } from "./series/comparison.js";
import { openComparison, TIMES } from "./series/start.js";

/** @param {import("../lib/page.js").Page | import("../lib/result.js").ResultPage} page */
export default async function show(page) {
  await stylesheet("/css/views/series.css");
  if ("job" in page) return showComparison(page);
  page.title("Series models");
  const dataset = page.get("dataset");
  if (!dataset) return showChooser(page);
  const [flux, lat, lon] = [page.get("flux"), page.number("lat"), page.number("lon")];
  return openComparison(page, { dataset, flux, lat, lon, ...page.pick(TIMES) }, { replace: true }).catch(
    (error) => showChooser(page, error),
  );
}
