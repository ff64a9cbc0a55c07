/** The charts of a comparison. */

import { withUnits } from "../../lib/format.js";
import { band, line, lines, MODELS, reference } from "./traces.js";

/**
 * @typedef {import("./traces.js").Comparison} Comparison
 * @typedef {import("../../components/old/chart.js").ChartSpec} ChartSpec
 */

const LEGEND = { showlegend: true };

/** @param {Comparison} data */
export function valueTitle({ variable, variable_units, anomaly }) {
  return withUnits(anomaly === "true" ? `${variable} anomaly` : variable, variable_units);
}

/** The observed series above one run of each model, on the same scale. @param {Comparison} data @returns {ChartSpec} */
export function paths(data) {
  const traces = [
    reference("observed", data.elapsed, data.observed_path, { width: 1 }),
    ...data.model.map((model, index) =>
      line(model, data.elapsed, data.path[index], { line: { color: MODELS[model].colour, width: 1 } }),
    ),
  ].map((trace, row) => /** @type {typeof trace} */ ({ ...trace, yaxis: `y${row ? row + 1 : ""}` }));
  const seen = data.observed_path.filter((value) => value != null);
  const [low, high] = [Math.min(...seen), Math.max(...seen)];
  const range = [low - 0.25 * (high - low), high + 0.25 * (high - low)];
  const axes = traces.map(({ name }, row) => [
    `yaxis${row ? row + 1 : ""}`,
    {
      domain: [1 - (row + 0.9) / traces.length, 1 - row / traces.length],
      title: { text: name },
      range,
      nticks: 4,
    },
  ]);
  return {
    label: `Observed and simulated paths of ${valueTitle(data)}`,
    traces,
    x: withUnits("Time from the start", data.units.elapsed),
    height: 70 + 84 * traces.length,
    layout: { ...Object.fromEntries(axes), xaxis: { anchor: `y${traces.length}` }, showlegend: false },
  };
}

/** @param {Comparison} data @param {number} sample @param {number} model @returns {ChartSpec[]} */
export function statistics(data, sample, model) {
  const { colour } = MODELS[data.model[model]];
  /** @param {"pdf" | "acf"} name @param {(number | null)[]} x */
  const traces = (name, x) => [
    ...band(
      `90% of ${data.model[model]} runs`,
      colour,
      x,
      data[`${name}_lower`][sample][model],
      data[`${name}_upper`][sample][model],
    ),
    reference("observed", x, data[`observed_${name}`][sample]),
    ...lines(data, x, data[name][sample]),
  ];
  const where = sample ? "held-out half" : "in sample";
  return [
    {
      label: `Density (PDF), ${where}`,
      traces: traces("pdf", data.bin_centre[sample]),
      x: "Standard deviations from the observed mean",
      y: "Density",
    },
    {
      label: `Autocorrelation (ACF), ${where}`,
      traces: traces(
        "acf",
        data.lag.slice(0, 1 + data.observed_acf[sample].findLastIndex((value) => value != null)),
      ),
      x: withUnits("Lag", data.units.lag),
      y: "Correlation",
    },
  ];
}

/** @param {Comparison} data @param {number} model @returns {ChartSpec[]} */
export function coefficients(data, model) {
  const [name, { x }] = [data.model[model], data];
  return /** @type {const} */ ([
    ["drift", "Drift F(x)"],
    ["diffusion", "Diffusion b(x)"],
  ]).map(([part, label]) => {
    const truth = data[`true_${part}`];
    return {
      label,
      traces: [
        ...band(
          `90% band of ${name}`,
          MODELS[name].colour,
          x,
          data[`${part}_lower`]?.[model],
          data[`${part}_upper`]?.[model],
        ),
        ...(truth ? [reference("true", x, truth, { width: 1.2 })] : []),
        ...lines(data, x, data[part]),
      ],
      x: valueTitle(data),
      y: withUnits(label, data.units[part]),
      layout: { ...LEGEND, yaxis: { rangemode: "tozero" } },
    };
  });
}

/** @param {Comparison} data @param {number} model @returns {ChartSpec} */
export function potential(data, model) {
  const states = data.stable_state[model].filter((state) => state != null);
  const depths = states.map((state) => data.potential[model][data.x.findIndex((x) => x >= state)]);
  const marker = {
    color: MODELS[data.model[model]].colour,
    size: 11,
    line: { color: "var(--surface)", width: 2 },
  };
  // The walls rise so steeply that on their scale the wells would not show.
  const [low, high] = [Math.min(...data.state_group), Math.max(...data.state_group)];
  const top = Math.max(
    ...data.x.map((x, index) => (x >= low && x <= high ? (data.potential[model][index] ?? 0) : 0)),
  );
  return {
    label: "Potential and its stable states",
    traces: [
      ...lines(data, data.x, data.potential),
      {
        name: `stable in ${data.model[model]}`,
        x: states,
        y: depths,
        mode: "markers",
        marker,
        hovertemplate: "%{x:.4~g}",
      },
    ],
    x: valueTitle(data),
    y: withUnits("−∫F dx", data.units.potential),
    layout: { ...LEGEND, yaxis: top > 0 ? { range: [-0.1 * top, 2 * top] } : {} },
  };
}

/** Null if no model has a kernel. @param {Comparison} data @returns {ChartSpec | null} */
export function kernel(data) {
  const traces = lines(data, data.kernel_lag, data.kernel);
  if (!traces.length) return null;
  const hasMori = data.model.includes("mz") && data.kernel[data.model.indexOf("mz")][0] != null;
  const mori = reference("Mori kernel", data.kernel_lag, data.mori_kernel, {
    width: 1,
    color: "var(--muted)",
  });
  return {
    label: "Memory kernel",
    traces: [...(hasMori ? [mori] : []), ...traces],
    x: `Lag (steps of ${data.step})`,
    y: withUnits("K", data.units.kernel),
    layout: { ...LEGEND, xaxis: { dtick: data.kernel_lag.length < 8 ? 1 : undefined } },
  };
}

/** @param {Comparison} data @returns {ChartSpec[]} */
export function residuals(data) {
  const { residual_lag: lags, state_group: states } = data;
  /** @param {(number | null)[]} x @param {number} centre @param {number} error */
  const chance = (x, centre, error) =>
    band(
      "95% by chance",
      "var(--muted)",
      x,
      x.map(() => centre - 1.96 * error),
      x.map(() => centre + 1.96 * error),
    );
  const white = chance(lags, 0, data.increments ** -0.5);
  const lag = `Lag (steps of ${data.step})`;
  const one = reference(
    "a diffusion",
    data.x,
    data.x.map(() => 1),
    { width: 1 },
  );
  return [
    {
      label: "Memory left in the innovations",
      traces: [...white, ...lines(data, lags, data.residual_acf)],
      x: lag,
      y: "Correlation",
    },
    {
      label: "Variance of the innovations by state",
      traces: [
        ...chance(states, 1, Math.sqrt((2 * states.length) / data.increments)),
        ...lines(data, states, data.residual_variance),
      ],
      x: valueTitle(data),
      y: "Variance",
    },
    {
      label: "Colour of the noise",
      traces: [...white, ...lines(data, lags, data.noise_acf)],
      x: lag,
      y: "Correlation",
    },
    {
      label: "Pawula check: are there jumps?",
      traces: [one, line("km", data.x, data.pawula, { name: "measured" })],
      x: valueTitle(data),
      y: "Kurtosis of the increments ÷ 3",
      layout: { yaxis: { rangemode: "tozero" } },
    },
  ];
}

/** @param {Comparison} data @returns {ChartSpec} */
export function density(data) {
  const top = Math.log10(Math.max(...data.density.flat().map((value) => value ?? 0)) || 1);
  return {
    label: "Stationary density",
    traces: lines(data, data.density_x, data.density),
    x: valueTitle(data),
    y: withUnits("Density", data.units.density),
    layout: { ...LEGEND, yaxis: { type: "log", range: [top - 4.5, top + 0.2], dtick: 1 } },
  };
}
