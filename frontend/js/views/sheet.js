/** Several maps on one colour scale: the paper's six days of the average year, the months or the seasons. */

import { choiceControl } from "../components/controls.js";
import { sheetDownloads } from "../components/map.js";
import { linkedMap } from "../components/map/linked.js";
import { empty } from "../components/states.js";
import { html } from "../lib/lit.js";
import { colourLimits, styleControls, quantity, quantityControls, quantityKeys } from "./maps/controls.js";
import { exportButton } from "./maps/export.js";
import { frameStore, liveLoad } from "./maps/frames.js";
import { boundControls, bounds, partsOfYear, periodQuery, PERIODS } from "./maps/period.js";

const PAPER_DAYS = ["02-15", "04-15", "06-15", "08-15", "10-15", "12-15"];
const SHEETS = { day: "Six days", month: "Months", season: "Seasons" };
const HEADINGS = { day: "in the average year", month: "by month", season: "by season" };
const NO_CALENDAR =
  "Its times are plain numbers, so it has no average year. Explore shows its whole-period mean.";

/** @param {import("../lib/result.js").ResultPage} page */
export default function show(page) {
  const year = partsOfYear(page.result);
  const parts = { ...year, day: PAPER_DAYS.filter((day) => year.day.includes(day)) };
  const offered = /** @type {(keyof typeof SHEETS)[]} */ (Object.keys(SHEETS)).filter(
    (name) => parts[name].length,
  );
  if (!offered.length)
    return () => html`<div class="card">${empty("This data has no calendar", NO_CALENDAR)}</div>`;
  const chosen = () => offered.find((name) => name === page.get("sheet")) ?? offered[0];
  const views = () =>
    parts[chosen()].map((part) => ({
      label: `The map of ${part}`,
      table: "map",
      query: { ...quantity(page), ...periodQuery(page, chosen(), part) },
    }));
  const frames = frameStore(page);

  async function load() {
    const sheet = chosen();
    const [colours, ...panels] = await Promise.all([
      frames.colours({ ...quantity(page), ...bounds(page), kind: PERIODS[sheet].kind }),
      ...views().map(({ query }) => frames.frame(query)),
    ]);
    return { ...colours, panels, heading: `${panels[0].title} ${HEADINGS[sheet]}` };
  }

  /** @param {Awaited<ReturnType<typeof load>>} sheet */
  function draw({ scale, limits, panels, heading }) {
    const shared = { scale, limits: colourLimits(page, limits), subtitle: "" };
    return html`<div class="figure-head">
        <h2>${heading}</h2>
        ${sheetDownloads(heading)}
      </div>
      <div class="sheet ${panels.length === 4 ? "two" : "three"}">
        ${panels.map((panel) => linkedMap(page, { ...panel, ...shared, title: panel.when }, { height: 330, compact: true }))}
      </div>`;
  }

  const live = liveLoad(page, [...quantityKeys(page), "sheet", "start", "end"], load);
  return () =>
    html`<div class="toolbar">
        ${quantityControls(page)}
        ${choiceControl(page, { key: "sheet", label: "Panels", options: offered.map((name) => [name, SHEETS[name]]) })}
        ${boundControls(page)}${styleControls(page, live.value()?.limits)}${exportButton(page, views)}
      </div>
      <section class="card" aria-label="Sheet">${live.view(draw)}</section>`;
}
