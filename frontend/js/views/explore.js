/** One map through time, beside the series at a place on it. */

import { aspect, extent } from "../components/map/geometry.js";
import { linkedMap } from "../components/map/linked.js";
import { html } from "../lib/html.js";
import { exportButton } from "./maps/export.js";
import {
  dragControl,
  LIMIT_KEYS,
  limitControls,
  openField,
  quantity,
  QUANTITY_KEYS,
  quantityControls,
} from "./maps/field-page.js";
import { firstPlace } from "./maps/first-place.js";
import { FRAMES_AHEAD, frameStore, liveRegion } from "./maps/frames.js";
import { PERIOD_KEYS, periodControls } from "./maps/period.js";
import { pointSeries, seriesExport, seriesQuery } from "./maps/point-series.js";
import { stippling } from "./maps/stippling.js";

// What the page needs above and below the map, so that all of it is in sight.
const SURROUNDINGS_PX = 370;

/** @param {import("../lib/page.js").JobPage} jobPage */
export default async function show(jobPage) {
  const page = await openField(jobPage);
  if (!page.dataset.is_grid) {
    return page.root.append(
      html`<div class="toolbar">${exportButton(page, () => [seriesExport(page)])}</div>
        ${pointSeries(page)}`,
    );
  }
  const job = page.job.id;
  const frames = frameStore(page);
  const map = linkedMap(page, { height: Math.min(760, Math.max(400, innerHeight - SURROUNDINGS_PX)) });
  const dots = stippling(page, frames);
  const live = liveRegion(page, [map, dots.note]);
  const period = periodControls(page, live.ready);
  const limits = limitControls(page);
  const query = (ahead = 0) => ({ ...quantity(page), ...period.query(ahead) });
  const choosePlace = firstPlace(page);

  live.follow([...QUANTITY_KEYS, ...PERIOD_KEYS, ...LIMIT_KEYS, "stipple"], async () => {
    const loading = Promise.all([
      frames.frame(job, query()),
      frames.colours(job, query(), period.kind()),
      dots.load(query()),
    ]);
    if (period.playing()) for (const ahead of FRAMES_AHEAD) frames.frame(job, query(ahead));
    const [frame, colours, stipple] = await loading;
    return () => {
      const noEstimate = frame.index === page.axes.time.length - 1 && frame.values.every(Number.isNaN);
      const subtitle = frame.when + (noEstimate ? ": no increment follows the last time" : "");
      map.show({ ...frame, subtitle, scale: colours.scale, limits: limits.apply(colours.limits), stipple });
      choosePlace(frame);
    };
  });

  /** @returns {(import("./maps/export.js").Export | null)[]} */
  const views = () => [
    { label: "The map", job, route: "map", query: query() },
    seriesQuery(page) && seriesExport(page),
  ];
  page.root.append(
    html`<div class="toolbar">
        ${quantityControls(page)}${period.choice}${period.bounds}${limits.boxes}${dragControl(page)}${dots.control}
        ${exportButton(page, views)}
      </div>
      <div class="explorer ${aspect(extent(page.axes)) > 1.3 ? "wide" : ""}">
        <section class="card stack" aria-label="Map">${period.player}${live.element}</section>
        ${pointSeries(page)}
      </div>`,
  );
}
