/** Cells as pixels. A frame is painted here, under axes that hold still, which is what makes playback quick. */

import { colourMap } from "../../lib/colours.js";
import { resolveColour } from "../../lib/theme.js";
import { cellAt, cellEdges } from "./geometry.js";

const LEVELS = 256;
const ROUNDING = 0.01; // of a level: a value at a limit is not past it
const MISSING = 1; // transparent, so no cell's colour

/** @type {Map<string, Uint32Array>} */
const palettes = new Map();

/** Evenly spaced colours as `LEVELS` pixels. @param {string[]} colours */
function palette(colours) {
  const key = colours.join();
  let pixels = palettes.get(key);
  if (!pixels) {
    const context = /** @type {OffscreenCanvasRenderingContext2D} */ (
      new OffscreenCanvas(LEVELS, 1).getContext("2d")
    );
    const gradient = (context.fillStyle = context.createLinearGradient(0.5, 0, LEVELS - 0.5, 0));
    colours.forEach((colour, index) => gradient.addColorStop(index / (colours.length - 1), colour));
    context.fillRect(0, 0, LEVELS, 1);
    palettes.set(key, (pixels = new Uint32Array(context.getImageData(0, 0, LEVELS, 1).data.buffer)));
  }
  return pixels;
}

/**
 * The cell under each pixel; off the map, the one past the last. Only this depends on the projection.
 * @param {{ lat: number[], lon: number[] }} grid @param {import("./projection.js").Plane} plane
 * @param {number} width @param {number} height
 */
export function cellsUnder({ lat, lon }, plane, width, height) {
  const [rows, columns] = [cellEdges(lat), cellEdges(lon)];
  const cells = new Int32Array(width * height).fill(lat.length * lon.length);
  for (let y = 0; y < height; y++) {
    for (let x = 0; x < width; x++) {
      const point = plane.at({ x: (x + 0.5) / width, y: (y + 0.5) / height });
      const row = point ? cellAt(rows, point.lat) : -1;
      const column = point ? cellAt(columns, point.lon) : -1;
      if (row >= 0 && column >= 0) cells[y * width + x] = row * lon.length + column;
    }
  }
  return cells;
}

/**
 * Fill the canvas with a frame. Land is plain, and a missing cell is hatched.
 * @param {HTMLCanvasElement} canvas
 * @param {Int32Array} cells From `cellsUnder`.
 * @param {Pick<import("./axes.js").Panel, "frame" | "options">} panel
 * @param {import("../../lib/theme.js").Theme} theme
 */
export function paint(canvas, cells, { frame, options }, theme) {
  const { width, height } = canvas;
  const {
    values,
    land,
    limits: [low, high],
  } = frame;
  const map = colourMap(frame.scale, options.colours);
  const ramp = palette(map.colours);
  const [landColour, paper, hatch, under, over] = [
    "var(--land)",
    "var(--surface)",
    "var(--line-strong)",
    map.under,
    map.over,
  ].map((colour) => palette(Array(2).fill(resolveColour(colour, theme)))[0]);
  const byCell = new Uint32Array(values.length + 1);
  const perUnit = LEVELS / (high - low);
  values.forEach((value, cell) => {
    const level = (value - low) * perUnit;
    if (Number.isNaN(value)) byCell[cell] = land?.[cell] ? landColour : MISSING;
    else if (level < -ROUNDING || level > LEVELS + ROUNDING) byCell[cell] = level < 0 ? under : over;
    else byCell[cell] = ramp[Math.min(LEVELS - 1, level | 0)];
  });
  const image = new ImageData(width, height);
  const pixels = new Uint32Array(image.data.buffer);
  const stripe = Math.ceil(width / 700);
  for (let y = 0, at = 0; y < height; y++) {
    for (let x = 0; x < width; x++, at++) {
      const colour = byCell[cells[at]];
      pixels[at] = colour !== MISSING ? colour : (x + y) % (6 * stripe) < stripe ? hatch : paper;
    }
  }
  canvas.getContext("2d")?.putImageData(image, 0, 0);
}
