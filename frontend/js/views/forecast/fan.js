/** One cell's recent values and the spread of what may follow. */

import { chart } from "../../components/old/chart.js";
import { place, withUnits } from "../../lib/format.js";

/**
 * @param {import("../../lib/api.js").Schemas["Fan"]} fan
 * @param {string} name The variable, in words.
 * @param {number} threshold
 * @param {string} chance The probability's caption.
 */
export function fanCharts(fan, name, threshold, chance) {
  const start = fan.lead.indexOf(0);
  const x = fan.time.slice(start);
  /** The fan opens from the last value that it saw. @param {(number | null)[]} values */
  const opening = (values) => [fan.observed[start], ...values.slice(start + 1)];
  /** @param {string} label @param {"q05" | "q25"} low @param {"q75" | "q95"} high @param {boolean} showlegend */
  function band(label, low, high, showlegend) {
    const edge = { x, mode: "lines", line: { width: 0 }, hovertemplate: "%{y:.4~g}" };
    return [
      { ...edge, y: opening(fan[low]), name: `${+low.slice(1)}%`, showlegend: false },
      { ...edge, y: opening(fan[high]), name: label, showlegend, fill: "tonexty", fillcolor: "var(--band)" },
    ];
  }
  const ink = "var(--ink)";
  const traces = [
    ...band("95%", "q05", "q95", false),
    ...band("75%", "q25", "q75", false),
    { x, y: opening(fan.q50), name: "Median", mode: "lines", line: { color: "var(--series-1)" } },
    {
      x: x.slice(1),
      y: fan.climatology.slice(start + 1),
      name: "Climatology",
      mode: "lines",
      line: { color: "var(--series-8)", dash: "dash", width: 1.5 },
    },
    {
      x: fan.time.slice(0, start + 1),
      y: fan.observed.slice(0, start + 1),
      name: "Seen",
      mode: "lines",
      line: { color: ink, width: 1.5 },
    },
  ];
  const later = fan.observed.slice(start + 1);
  const happened = {
    x: x.slice(1),
    y: later,
    name: "What happened",
    mode: "markers",
    marker: { color: ink },
  };
  const line = { color: "var(--series-2)", width: 1, dash: "dot" };
  const shapes = [{ type: "line", xref: "paper", x0: 0, x1: 1, y0: threshold, y1: threshold, line }];
  const where = fan.lat == null || fan.lon == null ? "" : ` at ${place(fan.lat, fan.lon)}`;
  return [
    chart({
      label: `Forecast${where}, with 50% and 90% ranges`,
      traces: later.some((value) => value !== null) ? [...traces, happened] : traces,
      y: withUnits(name, fan.units.mean),
      layout: { shapes, legend: { traceorder: "normal" }, hovermode: "x unified" },
    }),
    chart({
      label: chance,
      traces: [
        {
          type: "bar",
          x: fan.lead.slice(start + 1),
          y: fan.probability?.slice(start + 1),
          name: "Probability",
          marker: { color: "var(--series-2)" },
          hovertemplate: "Step %{x}: %{y:.2~%}<extra></extra>",
        },
      ],
      x: "Steps ahead",
      height: 170,
      layout: { yaxis: { tickformat: ".3~%", rangemode: "tozero" } },
    }),
  ];
}
