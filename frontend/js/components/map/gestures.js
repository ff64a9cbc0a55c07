/** Hovers, clicks and drags on a map, as fractions of its width and height from the top left. */

import { element } from "../../lib/html.js";

/** @typedef {{ x: number, y: number }} Spot */

const CLICK_PIXELS = 5;

/**
 * @param {HTMLElement} surface
 * @param {{ hover(spot: Spot | null): void, click(spot: Spot): void, drag(from: Spot, to: Spot): void }} on
 */
export function followPointer(surface, on) {
  const outline = surface.appendChild(element`<div class="map-drag" hidden></div>`);
  /** @type {PointerEvent | null} */
  let start = null;

  /** @param {PointerEvent} event */
  function spot({ clientX, clientY }) {
    const { left, top, width, height } = surface.getBoundingClientRect();
    const [x, y] = [(clientX - left) / width, (clientY - top) / height].map((share) =>
      Math.min(1, Math.max(0, share)),
    );
    return { x, y };
  }

  /** @param {PointerEvent} from @param {PointerEvent} to */
  const moved = (from, to) => Math.hypot(to.clientX - from.clientX, to.clientY - from.clientY) > CLICK_PIXELS;

  function release() {
    start = null;
    outline.hidden = true;
  }

  surface.onpointerdown = (event) => {
    if (event.button !== 0) return;
    start = event;
    surface.setPointerCapture(event.pointerId);
  };
  surface.onpointermove = (event) => {
    on.hover(spot(event));
    if (!start || !moved(start, event)) return;
    const [from, to] = [spot(start), spot(event)];
    const panning = surface.dataset.tool === "pan";
    const sides = panning
      ? { left: to.x - from.x, top: to.y - from.y, width: 1, height: 1 }
      : {
          left: Math.min(from.x, to.x),
          top: Math.min(from.y, to.y),
          width: Math.abs(to.x - from.x),
          height: Math.abs(to.y - from.y),
        };
    for (const [side, share] of Object.entries(sides)) outline.style.setProperty(side, `${100 * share}%`);
    outline.hidden = false;
  };
  surface.onpointerup = (event) => {
    if (start && moved(start, event)) on.drag(spot(start), spot(event));
    else if (start) on.click(spot(event));
    release();
  };
  surface.onpointercancel = release;
  surface.onpointerleave = () => on.hover(null);
}
