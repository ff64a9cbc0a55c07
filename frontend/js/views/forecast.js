/** The default page, with a choice of lead, the fan at a point, and how the method verified. */

import { selectField } from "../components/controls.js";
import { selection } from "../components/map/linked.js";
import { shortTimes } from "../lib/format.js";
import { html, nothing } from "../lib/lit.js";
import { startMonths } from "./forecast/start-months.js";
import { verification } from "./forecast/verification.js";
import { placePanel } from "./maps/place.js";
import { modelLink, placeCard } from "./maps/point.js";
import { figurePanel, having, MAP_TABS, resultPage } from "./result.js";

/** @typedef {import("../lib/result.js").ResultPage} ResultPage */

/** @param {ResultPage} page */
const hasMap = ({ result }) => result.lat.length * result.lon.length > 1;

/** @param {ResultPage} page */
function show(page) {
  const { time, figures } = page.result;
  // An address may name the time by its lead, and the threshold's side in a word.
  page.watch(["lead", "side"], () => {
    const [lead, side] = [page.number("lead"), page.get("side")];
    const chosen =
      lead === null ? page.get("time") : time[Math.min(Math.max(1, Math.round(lead)), time.length) - 1];
    page.set(
      { time: chosen, lead: null, side: null, ...(side && { below: side === "below" }) },
      { replace: true },
    );
  });
  const leads = time.map((stamp, index) => [stamp, `${index + 1} · ${shortTimes(page.result)(stamp)}`]);
  const controls = () =>
    selectField({
      label: `Steps ahead, of ${page.result.step}`,
      options: leads,
      value: page.get("time"),
      onChange: (stamp) => page.set({ time: stamp, period: null }),
    });

  const atPoint = figures
    .filter(({ name }) => name === "fan" || name === "probability")
    .map((view) => figurePanel(page, view));
  // A box has no fan, since the cells' errors are not independent: it gets the area mean of each quantity.
  /** @type {(() => unknown) | undefined} */
  let inBox;
  page.watch(["box"], () => (inBox ??= selection(page).box ? placePanel(page) : undefined));
  function place() {
    const { point, box } = selection(page);
    if (box) return inBox?.();
    return placeCard(
      page,
      "Fan",
      html`${atPoint.map((drawn) => drawn())}${point ? modelLink(page, point) : nothing}`,
    );
  }

  const main = resultPage(page, { controls, place, figures: () => nothing, map: hasMap(page) ? {} : null });
  const verified = verification(page, () => Math.max(0, time.indexOf(page.get("time") ?? "")) + 1);
  return () => html`${verified.answer()}${main()}${verified.details()}`;
}

export const tabs = [
  { name: "explore", label: "Explore", show },
  { name: "months", label: "By start month", when: having("start-months"), show: startMonths },
  { ...MAP_TABS.compare, when: hasMap },
];
