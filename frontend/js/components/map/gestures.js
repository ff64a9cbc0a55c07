/** Hovers, clicks and drags on a map, as fractions of its width and height from the top left. */

import { html, nothing } from "../../lib/lit.js";

/**
 * @typedef {{ x: number, y: number }} Spot
 * @typedef {PointerEvent & { currentTarget: HTMLElement }} SurfaceEvent
 */

const CLICK_PIXELS = 5;

/** @param {SurfaceEvent} event @returns {Spot} */
function spotOf({ clientX, clientY, currentTarget }) {
  const { left, top, width, height } = currentTarget.getBoundingClientRect();
  const inside = (/** @type {number} */ share) => Math.min(1, Math.max(0, share));
  return { x: inside((clientX - left) / width), y: inside((clientY - top) / height) };
}

/** What a drag would zoom to, or where it would move the map. @param {Spot} from @param {Spot} to @param {string} tool */
function outline(from, to, tool) {
  const [across, down] = [to.x - from.x, to.y - from.y];
  const [left, top, width, height] = (
    tool === "pan"
      ? [across, down, 1, 1]
      : [Math.min(from.x, to.x), Math.min(from.y, to.y), Math.abs(across), Math.abs(down)]
  ).map((share) => `${100 * share}%`);
  return html`<div class="map-drag" style="left:${left};top:${top};width:${width};height:${height}"></div>`;
}

/** @param {{ moved(): void, click(spot: Spot): void, drag(from: Spot, to: Spot): void }} on */
export function gestures(on) {
  /** @type {Spot | null} */
  let spot = null;
  /** @type {{ from: Spot, clientX: number, clientY: number } | null} */
  let press = null;
  let dragging = false;

  /** @param {SurfaceEvent} event */
  function down(event) {
    if (event.button !== 0) return;
    press = { from: spotOf(event), clientX: event.clientX, clientY: event.clientY };
    event.currentTarget.setPointerCapture(event.pointerId);
  }

  /** @param {SurfaceEvent} event */
  function move(event) {
    const pixels = press ? Math.hypot(event.clientX - press.clientX, event.clientY - press.clientY) : 0;
    [spot, dragging] = [spotOf(event), pixels > CLICK_PIXELS];
    on.moved();
  }

  /** @param {SurfaceEvent} event */
  function up(event) {
    if (press && dragging) on.drag(press.from, spotOf(event));
    else if (press) on.click(spotOf(event));
    press = null;
    move(event);
  }

  function leave() {
    [spot, press, dragging] = [null, null, false];
    on.moved();
  }

  return {
    /** Where the pointer is, if over the map. */
    spot: () => spot,
    /** @param {string} tool @param {string} style */
    surface: (tool, style) =>
      html`<div
        class="map-surface"
        data-tool=${tool}
        style=${style}
        @pointerdown=${down}
        @pointermove=${move}
        @pointerup=${up}
        @pointercancel=${leave}
        @pointerleave=${leave}
      >
        ${press && spot && dragging ? outline(press.from, spot, tool) : nothing}
      </div>`,
  };
}
