/** Maps for a paper: one, or a sheet of them, with vector axes and coasts. */

import { csv, save } from "../../lib/download.js";
import { PRINT_SCALE, saveImage } from "../../lib/plotly.js";
import { syntheticNote } from "../states.js";
import { mapAxes, MARGIN } from "./axes.js";
import { fit } from "./geometry.js";
import { cellsUnder, paint } from "./raster.js";

const TITLE_HEIGHT = 46;

/** @param {import("../map.js").FieldMap} map @param {string} [heading] */
export const pictureName = (map, heading) => (heading ?? map.ariaLabel) + syntheticNote(map);

/** @param {import("../map.js").FieldMap[]} maps @param {"png" | "svg"} format @param {string} [heading] Above a sheet. */
export const saveMaps = async (maps, format, heading) =>
  saveImage(await mapFigure(maps[0], maps, PRINT_SCALE, heading), format, pictureName(maps[0], heading));

/**
 * @param {Element} source Any part of the page, which knows whether the data is synthetic.
 * @param {import("./axes.js").Panel[]} panels
 * @param {number} scale Pixels of the cells' image for each of the figure.
 * @param {string} [heading]
 */
export async function mapFigure(source, panels, scale, heading) {
  const columns = panels.length === 4 ? 2 : Math.min(panels.length, 3);
  const [longest, shape] = [panels.length > 1 ? 340 : 620, panels[0].plane.aspect];
  const room = { width: longest, height: Math.min(longest, Math.max(120, longest / shape)) };
  room.width = Math.min(longest, Math.max(300, room.height * shape));
  const cell = {
    width: room.width + MARGIN.left + MARGIN.right + 10,
    height: room.height + TITLE_HEIGHT + MARGIN.bottom + 8,
  };
  const note = syntheticNote(source);
  const top = heading ? 34 : 0;
  const size = {
    width: Math.round(columns * cell.width),
    height: Math.round(top + Math.ceil(panels.length / columns) * cell.height),
  };
  /** @param {string} text @param {number} left @param {number} bottom @param {number} fontSize */
  const caption = (text, left, bottom, fontSize) => ({
    ...{ xref: "paper", yref: "paper", showarrow: false, xanchor: "left", yanchor: "bottom", align: "left" },
    ...{ text, x: left / size.width, y: 1 - bottom / size.height, font: { size: fontSize } },
  });
  const parts = panels.map(async ({ frame, plane, options }, index) => {
    const left = (index % columns) * cell.width + MARGIN.left;
    const rect = fit(shape, {
      ...room,
      left,
      top: top + Math.floor(index / columns) * cell.height + TITLE_HEIGHT,
    });
    const suffix = index ? String(index + 1) : "";
    const panel = { frame, plane, options: { ...options, marks: { box: options.marks?.box } } };
    const { data, layout } = await mapAxes(panel, rect, size, suffix);
    const canvas = Object.assign(document.createElement("canvas"), {
      width: rect.width * scale,
      height: rect.height * scale,
    });
    paint(canvas, cellsUnder(frame, plane, canvas.width, canvas.height), panel, "light");
    const [[west, east], [south, north]] = [plane.x, plane.y];
    const image = {
      ...{
        source: canvas.toDataURL(),
        xref: `x${suffix}`,
        yref: `y${suffix}`,
        sizing: "stretch",
        layer: "below",
      },
      ...{ x: west, y: north, sizex: east - west, sizey: north - south },
    };
    const title = heading ? `(${String.fromCharCode(97 + index)}) ${frame.title}` : frame.title + note;
    layout.annotations.push(
      caption([title, frame.subtitle].filter(Boolean).join("\n"), left, rect.top - 4, 13),
    );
    return { data, layout: /** @type {typeof layout} */ ({ ...layout, images: [image] }) };
  });
  const figures = await Promise.all(parts);
  const layout = Object.assign({}, ...figures.map((figure) => figure.layout));
  for (const key of ["annotations", "shapes", "images"])
    layout[key] = figures.flatMap((figure) => figure.layout[key]);
  if (heading) layout.annotations.push(caption(heading + note, MARGIN.left, top - 2, 16));
  return { data: figures.flatMap(({ data }) => data), layout };
}

/** @param {import("../map.js").FieldMap} map */
export function saveMapTable(map) {
  const { lat, lon, values, title, units } = map.frame;
  const header = [
    "lat [degrees_north]",
    "lon [degrees_east]",
    `${title}${syntheticNote(map)} [${units || 1}]`,
  ];
  const rows = lat.flatMap((y, row) =>
    lon.map((x, column) => [y, x, +values[row * lon.length + column].toPrecision(7)]),
  );
  save(`${pictureName(map)}.csv`, csv([header, ...rows]));
}
