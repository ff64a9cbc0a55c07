/** One map of any result, through time if it has a time axis, beside the series or values at a place on it. */

import { aspect, extent } from "../components/map/geometry.js";
import { linkedMap } from "../components/map/linked.js";
import { html } from "../lib/lit.js";
import { tableNamed } from "../lib/result.js";
import {
  chosenQuantity,
  colourLimits,
  dragControl,
  styleControls,
  optionControls,
  quantity,
  quantityControls,
  quantityKeys,
  stippleControl,
} from "./maps/controls.js";
import { askForAnimation } from "./maps/animation.js";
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

// What the page needs above the map, so that all of it is in sight.
const SURROUNDINGS_PX = 310;
const TOOLBAR_PX = 70;
const WIDE = 1.5; // a map of this aspect takes the page's whole width
const FRAMES_AHEAD = [1, 2, 3];

/** @param {ResultPage} page @param {Additions} own */
function mapCard(page, own) {
  const { time } = page.result;
  const isWide = () =>
    aspect(extent(page.result)) > WIDE && !["north", "south"].includes(page.get("projection") ?? "");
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

  /** @param {import("../components/map.js").FieldMap} map */
  function animate(map) {
    const queries = Array.from({ length: period.left() }, (_, ahead) => query(ahead));
    askForAnimation(map, queries.length, async (ahead) => ({
      ...(await frames.frame(queries[ahead])),
      stipple: await frames.stipple(queries[ahead]),
    }));
  }

  const onFullScreen = () =>
    document.fullscreenElement
      ? document.exitFullscreen()
      : page.root.querySelector(".map-card")?.requestFullscreen();

  /** @param {Awaited<ReturnType<typeof load>>} frame */
  function draw(frame) {
    /** @type {import("../components/map.js").MapOptions} */
    const options = {
      height: Math.max(440, innerHeight - SURROUNDINGS_PX - (isWide() ? TOOLBAR_PX : 0)),
      onFullScreen,
      downloads: period.left() > 1 ? { GIF: animate } : {},
      ...own.map,
    };
    return html`${linkedMap(page, { ...frame, limits: colourLimits(page, frame.limits) }, options)}
      <small>${frame.meaning} ${frame.stipple?.note} ${own.hint}</small>`;
  }

  return {
    controls: () =>
      html`${quantityControls(page, own.options)}${period.choice()}${period.bounds()}
      ${dragControl(page)}${stippleControl(page, period.isAverage())}${styleControls(page, live.value()?.limits)}`,
    view: () =>
      html`<section class="card stack map-card" aria-label="Map">
        ${period.player()}${live.view(draw)}
      </section>`,
    exported: () => ({ label: "The map", table: "map", query: query() }),
    isWide,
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
    html`<div class="explorer ${map && !map.isWide() ? "beside" : ""}">
      <div class="toolbar">
        ${own.controls?.()}${map?.controls() ?? optionControls(page, own.options ?? [])}${exportButton(page, views)}
      </div>
      ${map?.view()}
      <div class="explorer-rest">${own.figures?.()}${place?.()}</div>
    </div>`;
}
