/** One map of any result, through time if it has a time axis, beside the series or values at a place on it. */

import { aspect, extent } from "../components/map/geometry.js";
import { linkedMap } from "../components/map/linked.js";
import { html } from "../lib/lit.js";
import { tableNamed } from "../lib/result.js";
import {
  chosenQuantity,
  colourLimits,
  dragControl,
  limitControls,
  optionControls,
  quantity,
  quantityControls,
  quantityKeys,
  stippleControl,
} from "./maps/controls.js";
import { exportButton } from "./maps/export.js";
import { frameStore, liveLoad } from "./maps/frames.js";
import { PERIOD_KEYS, periodControls } from "./maps/period.js";
import { placeExport, placePanel } from "./maps/place.js";
import { startInTheMiddle } from "./maps/point.js";

/**
 * @typedef {import("../lib/result.js").ResultPage} ResultPage
 * @typedef {object} Additions What a page adds to the explorer, or changes in it.
 * @property {() => unknown} [controls] First in the toolbar.
 * @property {string[]} [options] The result's options that are offered whatever the quantity.
 * @property {() => unknown} [figures] Cards after the map. Playback waits for them.
 * @property {() => unknown} [place] In place of the series or values.
 * @property {() => (import("./maps/export.js").Export | null)[]} [exports]
 * @property {import("../components/map.js").MapOptions | null} [map] Null for no map.
 * @property {string} [hint] Under the map.
 */

// What the page needs above and below the map, so that all of it is in sight.
const SURROUNDINGS_PX = 370;
const FRAMES_AHEAD = [1, 2, 3];

/** @param {ResultPage} page @param {Additions} own */
function mapCard(page, own) {
  const { time } = page.result;
  const height = Math.min(760, Math.max(400, innerHeight - SURROUNDINGS_PX));
  const frames = frameStore(page);
  const period = periodControls(page, own.figures ? undefined : () => live.ready());
  const query = (ahead = 0) => ({ ...quantity(page), ...period.query(ahead) });
  const live = liveLoad(page, [...quantityKeys(page), ...PERIOD_KEYS, "stipple"], load, (frame) =>
    startInTheMiddle(page, frame),
  );

  async function load() {
    const { meaning } = chosenQuantity(page);
    const loading = Promise.all([
      frames.frame(query()),
      frames.colours({ ...quantity(page), ...period.limitsQuery() }),
      frames.stipple(query()),
    ]);
    if (period.playing()) for (const ahead of FRAMES_AHEAD) frames.frame(query(ahead));
    const [frame, colours, stipple] = await loading;
    const noEstimate = frame.index === time.length - 1 && frame.values.every(Number.isNaN);
    const subtitle = noEstimate ? `${frame.when}: no increment follows the last time` : frame.when;
    return { ...frame, ...colours, subtitle, stipple, meaning };
  }

  /** @param {Awaited<ReturnType<typeof load>>} frame */
  const draw = (frame) =>
    html`${linkedMap(page, { ...frame, limits: colourLimits(page, frame.limits) }, { height, ...own.map })}
      <small>${frame.meaning} ${frame.stipple?.note} ${own.hint}</small>`;

  return {
    controls: () =>
      html`${quantityControls(page, own.options)}${period.choice()}${period.bounds()}
      ${limitControls(page, live.value()?.limits)}${dragControl(page)}${stippleControl(page, period.isAverage())}`,
    view: () =>
      html`<section class="card stack" aria-label="Map">${period.player()}${live.view(draw)}</section>`,
    exported: () => ({ label: "The map", table: "map", query: query() }),
    isWide: aspect(extent(page.result)) > 1.3,
  };
}

/** @param {ResultPage} page @param {Additions} [own] */
export default function explore(page, own = {}) {
  const map = tableNamed(page, "map") && own.map !== null ? mapCard(page, own) : undefined;
  const hasPlace = tableNamed(page, "series") || tableNamed(page, "point");
  const place = own.place ?? (hasPlace && placePanel(page));
  const views = () => [
    map?.exported() ?? null,
    hasPlace ? placeExport(page) : null,
    ...(own.exports?.() ?? []),
  ];
  return () =>
    html`<div class="toolbar">
        ${own.controls?.()}${map?.controls() ?? optionControls(page, own.options ?? [])}${exportButton(page, views)}
      </div>
      <div class="explorer ${map?.isWide ? "wide" : ""}">${map?.view()}${own.figures?.()}${place?.()}</div>`;
}
