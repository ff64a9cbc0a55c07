/** Several maps on one colour scale: the paper's six days of the average year, the months or the seasons. */

import { choiceControl } from "../components/old/controls.js";
import { downloadButtons } from "../components/figure.js";
import { linkedMap } from "../components/map/linked.js";
import { saveMaps } from "../components/map/print.js";
import { empty } from "../components/states.js";
import { element, html } from "../lib/html.js";
import { exportButton } from "./maps/export.js";
import {
  LIMIT_KEYS,
  limitControls,
  openField,
  quantity,
  QUANTITY_KEYS,
  quantityControls,
} from "./maps/field-page.js";
import { frameStore, liveRegion } from "./maps/frames.js";
import { boundControls, bounds, partsOfYear, PERIODS } from "./maps/period.js";

const PAPER_DAYS = ["02-15", "04-15", "06-15", "08-15", "10-15", "12-15"];
const SHEETS = { day: "Six days", month: "Months", season: "Seasons" };
const HEADINGS = { day: "in the average year", month: "by month", season: "by season" };

/** @param {import("../lib/page.js").JobPage} jobPage */
export default async function show(jobPage) {
  const page = await openField(jobPage);
  const year = partsOfYear(page.axes);
  const parts = { ...year, day: PAPER_DAYS.filter((day) => year.day.includes(day)) };
  const offered = /** @type {(keyof typeof SHEETS)[]} */ (Object.keys(SHEETS)).filter(
    (name) => parts[name].length,
  );
  if (!offered.length) {
    return page.root.append(
      html`<div class="card">
        ${empty("This data has no calendar", "Its times are plain numbers, so it has no average year. Explore shows its whole-period mean.")}
      </div>`,
    );
  }
  const chosen = () => offered.find((name) => name === page.get("sheet")) ?? offered[0];
  const frames = frameStore(page);
  const maps = Array.from({ length: 12 }, () => linkedMap(page, { height: 330, compact: true }));
  const grid = element`<div></div>`;
  const heading = element`<h2></h2>`;
  const live = liveRegion(page, grid);
  const limits = limitControls(page);

  live.follow([...QUANTITY_KEYS, ...LIMIT_KEYS, "sheet", "start", "end"], async () => {
    const sheet = chosen();
    const common = { ...quantity(page), ...bounds(page) };
    const [colours, ...panels] = await Promise.all([
      frames.colours(page.job.id, common, PERIODS[sheet].kind),
      ...parts[sheet].map((part) => frames.frame(page.job.id, { ...common, ...PERIODS[sheet].query(part) })),
    ]);
    return () => {
      const shared = { scale: colours.scale, limits: limits.apply(colours.limits), subtitle: "" };
      heading.textContent = `${panels[0].title} ${HEADINGS[sheet]}`;
      grid.className = `sheet ${panels.length === 4 ? "two" : "three"}`;
      grid.replaceChildren(
        ...panels.map((panel, index) => maps[index].show({ ...panel, ...shared, title: panel.when })),
      );
    };
  });

  const views = () =>
    parts[chosen()].map((part) => ({
      label: `The map of ${part}`,
      job: page.job.id,
      route: "map",
      query: { ...quantity(page), ...bounds(page), ...PERIODS[chosen()].query(part) },
    }));
  /** @param {"png" | "svg"} format */
  const save = (format) =>
    saveMaps(
      maps.filter((map) => map.isConnected),
      format,
      heading.textContent,
    );
  page.root.append(
    html`<div class="toolbar">
        ${quantityControls(page)}
        ${choiceControl(page, { key: "sheet", label: "Panels", options: offered.map((name) => [name, SHEETS[name]]) })}
        ${boundControls(page)}${limits.boxes}${exportButton(page, views)}
      </div>
      <section class="card stack" aria-label="Sheet">
        <div class="figure-head">
          ${heading}
          <div class="figure-tools">
            ${downloadButtons({ PNG: () => save("png"), SVG: () => save("svg") })}
          </div>
        </div>
        ${live.element}
      </section>`,
  );
}
