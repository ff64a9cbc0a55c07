/** A figure as a table. */

import { withUnits } from "./format.js";

/**
 * One row for each point of each trace, under a header that names the axes.
 * @param {import("./plotly.js").Figure} figure @returns {unknown[][]}
 */
export function tabulate({ data, layout }) {
  /** @type {typeof data} */
  const traces = data.flatMap(({ meta, ...trace }) =>
    meta?.ends
      ? ["lower", "upper"].map((end) => ({
          ...trace,
          name: `${trace.name}, ${end} end`,
          x: meta.ends.x,
          y: meta.ends[end],
        }))
      : {
          ...trace,
          name: trace.name + (meta?.thinned ? ", the extremes of each stretch only" : ""),
          x: meta?.dates ?? trace.x,
        },
  );
  /** @param {string} axis Such as "y2". */
  const title = (axis) => layout[`${axis[0]}axis${axis.slice(1)}`]?.title?.text ?? "";
  const picture = traces.find((trace) => trace.z);
  if (picture) {
    const { x, y, z } = picture;
    const cells = z.flatMap((/** @type {number[]} */ row, /** @type {number} */ i) =>
      Array.from(row, (value, j) => [x?.[j] ?? j, y?.[i] ?? i, value]),
    );
    const value = withUnits(layout.title.text, picture.colorbar?.title?.text);
    return [[title("x") || "x", title("y") || "y", value], ...cells];
  }
  const stacked = new Set(traces.map((trace) => trace.yaxis ?? "y")).size > 1;
  const points = traces.flatMap(({ name, x, y, yaxis = "y" }) =>
    Array.from(y ?? x ?? [], (_, index) => [
      name,
      x?.[index] ?? index,
      y?.[index],
      ...(stacked ? [title(yaxis)] : []),
    ]),
  );
  return [
    ["series", title("x") || "x", ...(stacked ? ["value", "quantity"] : [title("y") || "y"])],
    ...points,
  ];
}
