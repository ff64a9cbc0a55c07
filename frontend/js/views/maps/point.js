/** What every map offers for one of its points: typing it, and modelling its series. */

import { inputControl } from "../../components/old/controls.js";
import { selection } from "../../components/map/linked.js";
import { place } from "../../lib/format.js";
import { element, html } from "../../lib/html.js";
import { href } from "../../lib/router.js";

/**
 * @typedef {import("../../lib/page.js").JobPage} JobPage
 * @typedef {{ lat: number, lon: number }} Point
 */

/** @param {JobPage} page */
export function pointControls(page) {
  const controls = [
    inputControl(page, { key: "lat", label: "Latitude", type: "number", min: -90, max: 90 }),
    inputControl(page, { key: "lon", label: "Longitude", type: "number", min: -360, max: 360 }),
  ];
  for (const control of controls) control.onchange = () => page.set({ box: null }, { replace: true });
  return controls;
}

/** The page of the series models. @param {JobPage} page @param {Point | null} point Null without a grid. */
export const modelsAddress = ({ job }, point) =>
  href("/series", { dataset: job.dataset, flux: job.flux, ...point });

/** Nothing for viewers, who cannot run jobs. @param {JobPage} page @param {Point | null} point */
export const modelLink = (page, point) =>
  page.canWrite &&
  html`<a href=${modelsAddress(page, point)}>Model this ${page.dataset.is_grid ? "point" : "series"}</a>`;

/** For a map with no series beside it: the clicked point, and its link. @param {JobPage} page */
export function pointNote(page) {
  const note = element`<p class="muted"></p>`;
  note.hidden = !page.canWrite;
  page.watch(["lat", "lon"], () => {
    const { point } = selection(page);
    note.replaceChildren(
      point
        ? html`${place(point.lat, point.lon)}: ${modelLink(page, point)}`
        : "Click a cell to model its series.",
    );
  });
  return note;
}
