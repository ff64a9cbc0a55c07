/** Several variables together: the system's skill, its dynamics, its modes, and its forecast from any date. */

import { checkControl, choiceControl, inputControl, selectControl } from "../components/controls.js";
import { fold } from "../components/fold.js";
import { formula } from "../components/formula.js";
import { panel } from "../components/states.js";
import { table } from "../components/table.js";
import { api } from "../lib/api.js";
import { withUnits } from "../lib/format.js";
import { html, nothing } from "../lib/lit.js";
import { boxControl, pointControls } from "./maps/point.js";
import { foldedSummary } from "./result.js";
import {
  card,
  controls,
  exports,
  figureCard,
  findings,
  foldedFigure,
  isField,
  mapLayout,
  toolbar,
} from "./system/parts.js";

/** @typedef {import("../lib/result.js").ResultPage} ResultPage */

const MEASURES = { correlation: "Correlation", rmse: "RMSE" };
const STATISTICS = { anomaly: "Anomaly", mean: "Mean", std: "Standard deviation" };

/** @param {ResultPage} page */
function skill(page) {
  const { Warning: warning } = page.result.summary;
  const { variables } = findings(page);
  const scope = ["variable", "leads", "box"];
  const [byLead, byMonth] = ["skill", "start-months"].map((name) =>
    figureCard(page, name, [...scope, "measure", "without"]),
  );
  const about = "How much worse the forecast is without it";
  const folds = [
    foldedFigure(page, { name: "contributions", title: "What each variable adds", about }, scope),
    foldedSummary(page, ["Warning"]),
  ];
  const others = () => variables.filter((name) => name !== (page.get("variable") ?? variables[0]));
  const switchOff = () =>
    selectControl(page, {
      key: "without",
      label: "Switch off",
      options: [["", "Nothing"], ...others().map((name) => [name, name])],
    });
  return () =>
    html`<p class="answer">${byLead.loaded?.value?.layout.meta.answer ?? "\u00a0"}</p>
      ${warning ? html`<p class="note warn">${warning}</p>` : nothing}
      ${toolbar(
        controls.variable(page),
        choiceControl(page, { key: "measure", label: "Measure", options: MEASURES }),
        controls.leads(page),
        others().length ? switchOff() : nothing,
        isField(page) ? boxControl(page, "Mean over a box") : nothing,
        exports(page, { skill: [...scope, "without"], contributions: scope, hindcast: ["leads"] }),
      )}
      ${byLead()}${byMonth()}${folds.map((drawn) => drawn())}`;
}

/** @param {ResultPage} page */
function equations(page) {
  const found = page.load(["all_terms"], (signal) =>
    api.get("/jobs/{job_id}/system/equations", {
      path: { job_id: page.job.id },
      query: { all_terms: page.get("all_terms") === "true" },
      signal,
    }),
  );
  return () =>
    html`${toolbar(checkControl(page, { key: "all_terms", label: "Show weak terms" }))}
    ${card(panel(found, (each) => formula("Drift and noise", each)))}`;
}

/** @param {ResultPage} page */
function dynamics(page) {
  const { components } = findings(page);
  const links = figureCard(page, "links", ["month"]);
  const cards = [
    figureCard(page, "growth-rates", ["component"]),
    figureCard(page, "phase-plane", ["component", "y", "month"], () => ({
      ...page.pick(["y", "month"]),
      x: page.get("component"),
    })),
  ];
  const about = "Whether a constant linear operator explains longer lags";
  const tauTest = foldedFigure(page, { name: "tau-test", title: "Tau test", about }, []);
  const terms = { name: "equations", title: "Equations", about: "Every term, with its standard error" };
  const folded = fold(page, terms, () => equations(page));
  const options = components.map((name) => [name, name]);
  const others = () => options.filter(([name]) => name !== (page.get("component") ?? components[0]));
  return () =>
    html`${toolbar(
        controls.month(page, "Month"),
        selectControl(page, { key: "component", label: "Component", options, clears: ["y"] }),
        others().length > 1
          ? selectControl(page, { key: "y", label: "Against", options: others() })
          : nothing,
        exports(page, { links: ["month"], "growth-rates": [], "tau-test": [] }),
      )}
      ${links()}
      <div class="columns">${cards.map((drawn) => drawn())}</div>
      ${folded()}${tauTest()}`;
}

/** @param {import("../lib/api.js").Schemas["SystemModes"]} found */
const modeTable = ({ mode, period, decay_time, units }) =>
  html`<h3>Modes</h3>
    ${table({
      label: "Modes",
      columns: ["Mode", withUnits("Period", units.period), withUnits("Decay time", units.decay_time)],
      rows: mode.map((number, index) => [number, period[index], decay_time[index]]),
    })}
    <p class="muted">
      Of the annual mean operator. One without a period only decays, or grows if its time is negative.
    </p>`;

/** @param {ResultPage} page */
function modes(page) {
  const found = page.load([], (signal) =>
    api.get("/jobs/{job_id}/system/modes", { path: { job_id: page.job.id }, signal }),
  );
  const optimal = ["variable", "month", "leads"];
  /** @param {string} of @param {string[]} keys @param {string} [numberKey] */
  const pattern = (of, keys, numberKey = "") =>
    figureCard(page, "pattern", [...keys, numberKey], () => ({
      ...page.pick(keys),
      of,
      number: page.get(numberKey),
    }));
  const [peak, before] = ["mode", "precursor"].map((of) => pattern(of, ["variable"], "mode"));
  const [initial, evolved] = ["initial", "evolved"].map((of) => pattern(of, optimal));
  const growth = figureCard(page, "optimal-growth", ["month", "leads"]);
  const eof = Object.keys(findings(page).eofs).length ? pattern("eof", ["variable"], "eof") : undefined;
  const numbered = (/** @type {unknown[]} */ items) =>
    items.map((_, index) => [`${index + 1}`, `${index + 1}`]);
  const oscillates = () => found.value?.period[(page.number("mode") ?? 1) - 1] != null;
  const shares = () => findings(page).eofs[page.get("variable") ?? findings(page).variables[0]] ?? [];
  const eofs = () =>
    shares().map((share, index) => [`${index + 1}`, `${index + 1}: ${(100 * share).toFixed(1)}%`]);
  return () =>
    html`${toolbar(
        eof ? controls.variable(page) : nothing,
        selectControl(page, { key: "mode", label: "Mode", options: numbered(found.value?.mode ?? [1]) }),
        controls.month(page, "Optimal growth from"),
        controls.leads(page),
        isField(page) ? selectControl(page, { key: "eof", label: "EOF", options: eofs() }) : nothing,
        exports(page, { modes: [], "optimal-growth": ["month", "leads"] }),
      )}
      <div class="columns">${card(panel(found, modeTable))}${growth()}</div>
      <div class=${mapLayout(page)}>
        ${initial()}${evolved()}${oscillates() ? before() : nothing}${peak()}
        ${eof && isField(page) ? eof() : nothing}
      </div>`;
}

/** @param {ResultPage} page */
function forecast(page) {
  const scope = ["variable", "start", "leads", "lat", "lon", "box"];
  const onMap = ["variable", "start", "lead", "statistic"];
  const fan = figureCard(page, "forecast", scope);
  const map = figureCard(page, "forecast-map", onMap, undefined, {
    on: { click: ({ x, y }) => page.set({ lat: y, lon: x, box: null }) },
  });
  const forField = () => [
    inputControl(page, { key: "lead", label: "Map at lead", type: "number", min: 1, step: 1, fallback: 1 }),
    selectControl(page, { key: "statistic", label: "Map of", options: STATISTICS }),
    pointControls(page),
    boxControl(page, "Or a box"),
  ];
  return () =>
    html`${toolbar(
        controls.variable(page),
        inputControl(page, { key: "start", label: "From", placeholder: "The latest", size: 11 }),
        controls.leads(page),
        isField(page) ? forField() : nothing,
        exports(page, { forecast: scope, ...(isField(page) && { "forecast-map": onMap }), simulation: [] }),
      )}
      <div class=${mapLayout(page)}>${isField(page) ? map() : nothing}${fan()}</div>`;
}

/** @type {import("../lib/page.js").Tab[]} */
export const tabs = [
  { name: "skill", label: "Skill", show: skill },
  { name: "dynamics", label: "Dynamics", show: dynamics },
  { name: "modes", label: "Modes", show: modes },
  { name: "forecast", label: "Forecast", show: forecast },
];
