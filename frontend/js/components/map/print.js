/** Maps for a paper: one, or a sheet of them, with vector axes and coasts. */

import { csv, save } from "../../lib/download.js";
import { PRINT_SCALE, saveImage } from "../../lib/plotly.js";
import { syntheticNote } from "../states.js";
import { mapAxes, MARGIN } from "./axes.js";
import { aspect, fit } from "./geometry.js";
import { paint } from "./raster.js";

const TITLE_HEIGHT = 46;

/**
 * @param {import("../map.js").FieldMap[]} maps
 * @param {"png" | "svg"} format
 * @param {string} [heading] Above a sheet.
 */
export function saveMaps(maps, format, heading) {
  const columns = maps.length === 4 ? 2 : Math.min(maps.length, 3);
  const longest = maps.length > 1 ? 340 : 620;
  const room = { width: longest, height: Math.min(longest, Math.max(120, longest / aspect(maps[0].view))) };
  room.width = Math.min(longest, Math.max(300, room.height * aspect(maps[0].view)));
  const cell = {
    width: room.width + MARGIN.left + MARGIN.right + 10,
    height: room.height + TITLE_HEIGHT + MARGIN.bottom + 8,
  };
  const note = syntheticNote(maps[0]);
  const top = heading ? 34 : 0;
  const size = {
    width: Math.round(columns * cell.width),
    height: Math.round(top + Math.ceil(maps.length / columns) * cell.height),
  };
  const paper = { xref: "paper", yref: "paper", showarrow: false, xanchor: "left", align: "left" };
  /** @type {import("../../lib/plotly.js").Figure} */
  const figure = { data: [], layout: { images: [], annotations: [] } };
  if (heading) {
    const place = { x: MARGIN.left / size.width, y: 1 - 10 / size.height, yanchor: "top" };
    figure.layout.annotations.push({ ...paper, ...place, text: heading + note, font: { size: 16 } });
  }
  maps.forEach(({ frame, view, options }, index) => {
    const left = (index % columns) * cell.width + MARGIN.left;
    const rect = fit(view, {
      ...room,
      left,
      top: top + Math.floor(index / columns) * cell.height + TITLE_HEIGHT,
    });
    const suffix = index ? String(index + 1) : "";
    const { data, layout } = mapAxes({ frame, view, marks: { box: options.marks?.box }, rect, size, suffix });
    const canvas = document.createElement("canvas");
    Object.assign(canvas, { width: rect.width * PRINT_SCALE, height: rect.height * PRINT_SCALE });
    paint(canvas, frame, view, "light");
    figure.data.push(...data);
    Object.assign(figure.layout, layout, {
      annotations: [...figure.layout.annotations, ...layout.annotations],
    });
    figure.layout.images.push({
      source: canvas.toDataURL(),
      xref: `x${suffix}`,
      yref: `y${suffix}`,
      x: view.west,
      y: view.north,
      sizex: view.east - view.west,
      sizey: view.north - view.south,
      sizing: "stretch",
      layer: "below",
    });
    const lines = heading
      ? [`(${String.fromCharCode(97 + index)}) ${frame.title}`, frame.subtitle]
      : [frame.title + note, frame.subtitle];
    const place = { x: left / size.width, y: 1 - (rect.top - 4) / size.height, yanchor: "bottom" };
    figure.layout.annotations.push({
      ...paper,
      ...place,
      text: lines.filter(Boolean).join("\n"),
      font: { size: 13 },
    });
  });
  return saveImage(figure, format, (heading ?? maps[0].ariaLabel) + note);
}

/** @param {import("../map.js").FieldMap} map */
export function saveMapTable(map) {
  const { lat, lon, values, title, units } = map.frame;
  const name = map.ariaLabel + syntheticNote(map);
  const header = [
    "lat [degrees_north]",
    "lon [degrees_east]",
    `${title}${syntheticNote(map)} [${units || 1}]`,
  ];
  const rows = lat.flatMap((y, row) =>
    lon.map((x, column) => [y, x, +values[row * lon.length + column].toPrecision(7)]),
  );
  save(`${name}.csv`, csv([header, ...rows]));
}
