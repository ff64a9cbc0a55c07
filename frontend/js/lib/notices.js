/** What the page is waiting for. Each notice shows at the foot of the window until it is taken back. */

import { redraw } from "./lit.js";

/** @typedef {{ text: string, progress?: number }} Notice */

/** @type {Map<unknown, Notice>} */
export const notices = new Map();

/** Show a notice, change it, or take it back by giving none. @param {unknown} owner @param {Notice} [notice] */
export function setNotice(owner, notice) {
  if (notice) notices.set(owner, notice);
  else if (!notices.delete(owner)) return;
  redraw();
}
