/** What the tabs of a system share: its findings, its controls, and cards of its figures. */

import { chart, loadFigure } from "../../components/chart.js";
import { inputControl, selectControl } from "../../components/controls.js";
import { fold } from "../../components/fold.js";
import { selection } from "../../components/map/linked.js";
import { panel } from "../../components/states.js";
import { html, nothing } from "../../lib/lit.js";
import { tableNamed } from "../../lib/result.js";
import { exportButton } from "../maps/export.js";

/**
 * @typedef {import("../../lib/result.js").ResultPage} ResultPage
 * @typedef {import("../../lib/router.js").Params} Params
 * @typedef {{ variables: string[], components: string[], eofs: Record<string, number[]>, months: string[] }} Findings
 */

const USUAL_LEADS = 18;

/** @param {ResultPage} page */
export const findings = ({ result }) => /** @type {Findings} */ (/** @type {unknown} */ (result));

/** Whether the chosen variable has a map. @param {ResultPage} page */
export const isField = (page) =>
  Object.hasOwn(findings(page).eofs, page.get("variable") ?? findings(page).variables[0]);

/** The class of a group of cards. A wide map needs the whole width. @param {ResultPage} page */
export const mapLayout = (page) =>
  isField(page) && page.dataset.sizes.lon > 2 * page.dataset.sizes.lat ? "stack" : "columns";

/** The values of some keys, with a box as its sides and in place of a point. @param {ResultPage} page @param {string[]} keys @returns {Params} */
function queryOf(page, keys) {
  const box = keys.includes("box") ? selection(page).box : null;
  const point = keys.includes("lat") && !box ? selection(page).point : null;
  return { ...page.pick(keys.filter((key) => !["box", "lat", "lon"].includes(key))), ...box, ...point };
}

/** @param {unknown} content */
export const card = (content) => html`<section class="card">${content}</section>`;

/** @param {...unknown} items */
export const toolbar = (...items) => html`<div class="toolbar">${items}</div>`;

/**
 * A figure that follows some keys, or nothing if this system lacks it.
 * @param {ResultPage} page @param {string} name @param {string[]} keys @param {() => Params} [query]
 * @param {import("../../components/chart.js").Options} [options]
 */
export function figureCard(page, name, keys, query = () => queryOf(page, keys), options = {}) {
  const view = page.result.figures.find((figure) => figure.name === name);
  const loaded = view && loadFigure(page, view.path, keys, query);
  const draw = () => (loaded ? card(panel(loaded, (figure) => chart(figure, options))) : nothing);
  return Object.assign(draw, { loaded });
}

/** The same, folded under its name. @param {ResultPage} page @param {Parameters<typeof fold>[1]} spec @param {string[]} keys */
export const foldedFigure = (page, spec, keys) =>
  page.result.figures.some(({ name }) => name === spec.name)
    ? fold(page, spec, () => figureCard(page, spec.name, keys))
    : () => nothing;

/** @param {ResultPage} page @param {Record<string, string[]>} tables The keys that each follows. */
export const exports = (page, tables) =>
  exportButton(page, () =>
    Object.entries(tables)
      .filter(([table]) => tableNamed(page, table))
      .map(([table, keys]) => ({
        label: `The ${table.replace("-", " ")}`,
        table,
        query: queryOf(page, keys),
      })),
  );

export const controls = {
  /** @param {ResultPage} page */
  variable(page) {
    const options = findings(page).variables.map((name) => [name, name]);
    const spec = { key: "variable", label: "Variable", options, clears: ["without", "eof"] };
    return options.length > 1 ? selectControl(page, spec) : nothing;
  },
  /** @param {ResultPage} page */
  leads: (page) =>
    inputControl(page, {
      key: "leads",
      label: "Leads",
      type: "number",
      min: 1,
      step: 1,
      fallback: USUAL_LEADS,
    }),
  /** Nothing if the operator has no seasonal cycle. @param {ResultPage} page @param {string} label */
  month(page, label) {
    const months = findings(page).months.map((name, index) => [`${index + 1}`, name]);
    const options = [["", "Annual mean"], ...months];
    return months.length ? selectControl(page, { key: "month", label, options }) : nothing;
  },
};
