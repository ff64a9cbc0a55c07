/** The page of any kind of result that has none of its own, built from its description alone. */

import { chart, getFigure } from "../components/chart.js";
import { fold } from "../components/fold.js";
import { selection } from "../components/map/linked.js";
import { empty, panel } from "../components/states.js";
import { facts } from "../components/table.js";
import { shortTimes } from "../lib/format.js";
import { html } from "../lib/lit.js";
import { tableNamed } from "../lib/result.js";
import explore from "./explore.js";
import { optionValues, quantity, quantityKeys } from "./maps/controls.js";

/**
 * @typedef {import("../lib/result.js").ResultPage} ResultPage
 * @typedef {ResultPage["result"]["tables"][number]} View
 */

/** The tables and figures that the explorer and the other tabs show. */
const SHOWN_ELSEWHERE = [
  "map",
  "zonal",
  "point",
  "limits",
  "locate",
  "export",
  "series",
  "hovmoller",
  "domain",
  "start-months",
];
const IN_THE_HEADER = ["Method", "K", "Window", "Effective sample size", "Check"];

/** @param {string} table */
export const having = (table) => (/** @type {ResultPage} */ page) => Boolean(tableNamed(page, table));

export const MAP_TABS = {
  compare: { name: "compare", label: "Compare", when: having("map") },
  sheet: { name: "sheet", label: "Sheet", when: having("hovmoller") },
  sections: { name: "sections", label: "Sections", when: having("hovmoller") },
  domain: { name: "domain", label: "Domain statistics", when: having("domain") },
};

/** Those of the page's choices that a table or figure takes. Null while it lacks its place. @param {ResultPage} page @param {View} view */
function queryFor(page, { options, needs_point }) {
  const { point, box } = selection(page);
  const where = options.includes("south") ? (box ?? point) : point;
  if (needs_point && !where && page.result.lat.length * page.result.lon.length > 1) return null;
  const choices = { ...quantity(page), ...optionValues(page), ...where, time: page.get("time") };
  return Object.fromEntries(Object.entries(choices).filter(([name]) => options.includes(name)));
}

/** One of the result's figures, which follows the page's choices. @param {ResultPage} page @param {View} view */
export function figurePanel(page, view) {
  const keys = [...quantityKeys(page), "time", "lat", "lon"].filter((key) => view.options.includes(key));
  const loaded = page.load(view.options.includes("south") ? [...keys, "box"] : keys, (signal) => {
    const query = queryFor(page, view);
    return query && getFigure(page.job.id, view.path, query, signal);
  });
  return () => panel(loaded, (figure) => (figure ? chart(figure) : empty("Click a cell", view.description)));
}

/** @param {ResultPage} page @param {View[]} views */
function figureCards(page, views) {
  const panels = views.map((view) => figurePanel(page, view));
  return panels.length
    ? () => panels.map((drawn) => html`<section class="card">${drawn()}</section>`)
    : undefined;
}

/** The result's summary, less what the header and `shown` have said. @param {ResultPage} page @param {string[]} shown */
function summaryCard({ result }, shown = []) {
  const findings = Object.entries(result.summary)
    .filter(([label]) => ![...IN_THE_HEADER, ...shown].includes(label))
    .map(([label, text]) => [label, shortTimes(result)(text)]);
  return html`<section class="card" aria-label="Summary">${facts(Object.fromEntries(findings))}</section>`;
}

/** @param {ResultPage} page @param {string[]} [shown] The labels of findings that the page prints elsewhere. */
export const foldedSummary = (page, shown) =>
  fold(
    page,
    { name: "fit", title: "About the fit", about: "What was chosen, and what was found" },
    () => () => summaryCard(page, shown),
  );

/**
 * The maps lead, and the summary is folded under them. With neither maps nor a place, the summary is the answer.
 * @param {ResultPage} page @param {import("./explore.js").Additions} [own] With `figures`, the page draws them all itself.
 */
export function resultPage(page, own = {}) {
  const { summary, tables, figures } = page.result;
  const isOwn = (/** @type {View} */ { name, canvas }) => !canvas && !SHOWN_ELSEWHERE.includes(name);
  const exports = () =>
    tables
      .filter((table) => isOwn(table) && table.formats.includes("nc"))
      .map((table) => {
        const query = queryFor(page, table);
        return query && { label: `The ${table.name.replace(/[-_]/g, " ")}`, table: table.name, query };
      });
  const explorer = explore(page, {
    options: figures.filter(isOwn).flatMap(({ options }) => options),
    figures: own.figures ?? figureCards(page, figures.filter(isOwn)),
    exports,
    ...own,
  });
  if (!Object.keys(summary).length) return explorer;
  if (!tableNamed(page, "map") && !own.place) return () => html`${summaryCard(page)}${explorer()}`;
  const about = foldedSummary(page);
  return () => html`${explorer()}${about()}`;
}

/** @type {import("../lib/page.js").Tab[]} */
export const tabs = [{ name: "explore", label: "Explore", show: resultPage }, ...Object.values(MAP_TABS)];
