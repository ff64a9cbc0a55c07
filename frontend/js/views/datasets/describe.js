/** A dataset's extent in words. */

import { count, number } from "../../lib/format.js";

/** "2013-10-01T12:00:00" as "2013-10-01 12:00", without a midnight. @param {string | number} time */
export function moment(time) {
  if (Number.isFinite(+time)) return number(+time, 7);
  return String(time)
    .replace(/[T ]00:00(:00)?$/, "")
    .replace(/[T ](\d\d:\d\d)(:00$)?/, " $1");
}

/** @param {{ start?: string | number | null, end?: string | number | null }} period */
export const span = ({ start, end }) =>
  start == null || end == null ? null : `${moment(start)} to ${moment(end)}`;

/** @param {import("./actions.js").Dataset} dataset */
export function shape({ is_grid, sizes, step }) {
  const times = step
    ? `${count(sizes.time, "step")}${step === "1 step" ? "" : ` of ${step}`}`
    : count(sizes.time, "time");
  return `${is_grid ? `${sizes.lat} × ${sizes.lon} grid` : "Series"}, ${times}`;
}
