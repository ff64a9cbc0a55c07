/** Cells as pixels. A frame is painted here, under axes that hold still, which is what makes playback quick. */

import { colorscale } from "../../lib/colours.js";
import { resolveColour } from "../../lib/theme.js";
import { cellAt, cellEdges } from "./geometry.js";

const LEVELS = 256;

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

/** The cell under each of `length` pixels. @param {number[]} centres @param {number} from @param {number} to @param {number} length */
function cellsAlong(centres, from, to, length) {
  const edges = cellEdges(centres);
  return Int32Array.from({ length }, (_, pixel) =>
    cellAt(edges, from + ((pixel + 0.5) / length) * (to - from)),
  );
}

/**
 * Fill the canvas with the part of the frame in `view`. Land is plain, and a missing cell is hatched.
 * @param {HTMLCanvasElement} canvas
 * @param {import("../map.js").Frame} frame
 * @param {import("./geometry.js").Box} view
 * @param {import("../../lib/theme.js").Theme} theme
 */
export function paint(canvas, { lat, lon, values, land, limits: [low, high], scale }, view, theme) {
  const { width, height } = canvas;
  const colours = palette(colorscale(scale).map(([, colour]) => colour));
  const [landColour, paper, hatch] = ["--land", "--surface", "--line-strong"].map(
    (token) => palette(Array(2).fill(resolveColour(`var(${token})`, theme)))[0],
  );
  const rows = cellsAlong(lat, view.north, view.south, height);
  const columns = cellsAlong(lon, view.west, view.east, width);
  const image = new ImageData(width, height);
  const pixels = new Uint32Array(image.data.buffer);
  const perUnit = LEVELS / (high - low);
  const stripe = Math.ceil(width / 700);
  let hatched = false;
  for (let y = 0; y < height; y++) {
    const start = y * width;
    if (y > 0 && rows[y] === rows[y - 1] && !hatched) {
      pixels.copyWithin(start, start - width, start);
      continue;
    }
    hatched = false;
    for (let x = 0; x < width && rows[y] >= 0; x++) {
      if (columns[x] < 0) continue;
      const cell = rows[y] * lon.length + columns[x];
      const value = values[cell];
      if (!Number.isNaN(value))
        pixels[start + x] = colours[Math.max(0, Math.min(LEVELS - 1, (value - low) * perUnit)) | 0];
      else if (land?.[cell]) pixels[start + x] = landColour;
      else {
        pixels[start + x] = (x + y) % (6 * stripe) < stripe ? hatch : paper;
        hatched = true;
      }
    }
  }
  canvas.getContext("2d")?.putImageData(image, 0, 0);
}
