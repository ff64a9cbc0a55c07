/** A run of maps as an animated GIF. Each picture is the one that PNG saves. */

import { save } from "../../lib/download.js";
import { toImage } from "../../lib/plotly.js";
import { mapFigure, pictureName } from "./print.js";

const ENCODER = "/vendor/gifenc.js";

/**
 * @param {import("../map.js").FieldMap} map Gives the look.
 * @param {AsyncIterable<import("../map.js").Frame>} frames
 * @param {number} perSecond
 */
export async function saveAnimation(map, frames, perSecond) {
  const { GIFEncoder, quantize, applyPalette } = await import(ENCODER);
  const [gif, { plane, options }, name] = [GIFEncoder(), map, pictureName(map)];
  for await (const frame of frames) {
    const figure = await mapFigure(map, [{ frame, plane, options }], 1);
    const picture = Object.assign(new Image(), { src: await toImage(figure, "png", 1) });
    await picture.decode();
    const { width, height } = picture;
    const context = /** @type {OffscreenCanvasRenderingContext2D} */ (
      new OffscreenCanvas(width, height).getContext("2d")
    );
    context.drawImage(picture, 0, 0);
    const { data } = context.getImageData(0, 0, width, height);
    const palette = quantize(data, 256);
    gif.writeFrame(applyPalette(data, palette), width, height, { palette, delay: 1000 / perSecond });
  }
  gif.finish();
  save(`${name}.gif`, new Blob([gif.bytes()], { type: "image/gif" }));
}
