/** The questions that a dataset can answer, each with the way to its form or its job. */

import { button } from "../../components/form.js";
import { api } from "../../lib/api.js";
import { place } from "../../lib/format.js";
import { html, nothing } from "../../lib/lit.js";
import { go, href } from "../../lib/router.js";

/**
 * @typedef {import("../../lib/api.js").Schemas["DatasetSummary"]} Summary
 * @typedef {import("../../lib/page.js").Page} Page
 * @typedef {{ dataset: string, flux: string }} Choice
 * @typedef {{ lat: number, lon: number }} Cell
 * @typedef {{ title: string, text: string, action: unknown }} Question
 */

/** What the server asks of a series model, a system and a forecast. */
const FEWEST_INCREMENTS = 30;
const TREND_OF_NOISE = { coefficient: "diffusion", period: "trend", stipple: true };

/** @param {Summary} summary */
export const hasMaps = ({ grid }) => Boolean(grid && grid.rows * grid.columns > 1);

/** No increment spans a gap. @param {Summary} summary */
const increments = ({ time }) => time.count - 1 - (time.step ? time.gap_count : 0);

/** @param {string} label @param {string} address @param {string} [style] */
const link = (label, address, style = "") => html`<a class="button ${style}" href=${address}>${label}</a>`;

/**
 * Runs a job with its defaults, or finds it done, and opens one view of it.
 * @param {Page} page @param {string} label @param {Choice} body @param {import("../../lib/router.js").Params} view
 */
function runButton(page, label, body, view) {
  async function run() {
    const { id } = await api.post("/jobs", { body });
    if (!page.signal.aborted) go(`/job/${id}`, view);
  }
  return button(label, run);
}

/** @param {Page} page @param {Summary} summary @param {Choice} choice @param {Cell} [cell] @returns {Question[]} */
function answerable(page, summary, choice, cell) {
  const [isMapped, isRegular] = [hasMaps(summary), Boolean(summary.time.step)];
  const isLong = increments(summary) >= FEWEST_INCREMENTS;
  const hasSeveral = summary.variables.length > 1;
  /** @param {string} [method] */
  const form = (method) => href("/new", { ...choice, method });
  const series = href("/series", { ...choice, ...cell });
  // Of all the analyses, only the models of a table's series take uneven times.
  if (!isRegular && summary.grid) return [];
  const questions = [
    isMapped && {
      title: "What moves it, and where?",
      text: "Maps of the drift a, which pulls it back, and of the diffusion b, the size of its noise.",
      action: link("Estimate drift and diffusion", form(), "primary"),
    },
    isLong &&
      !isMapped && {
        title: "What process made it?",
        text: "Its equation, with the models ranked on held-out data, return levels and passage times.",
        action: link("Model this series", series, "primary"),
      },
    isLong && {
      title: "Has it changed?",
      ...(isMapped
        ? {
            text: "The trend of the diffusion b, stippled where it is more than chance.",
            action: runButton(page, "Map the trend", choice, TREND_OF_NOISE),
          }
        : {
            text: "Whether its variance, its memory or its restoring rate has a trend that is more than chance.",
            action: runButton(
              page,
              "Test for trends",
              { ...choice, ...cell },
              { open: "warning", section: "Early warning" },
            ),
          }),
    },
    isLong &&
      isMapped &&
      cell && {
        title: "What happens at one place?",
        text: `The equation of the series at ${place(cell.lat, cell.lon)}. Click the map below for another place.`,
        action: link("Model this point", series),
      },
    isLong &&
      isRegular &&
      (hasSeveral || isMapped) && {
        title: "What drives what?",
        text: `${hasSeveral ? "Several variables" : "Its leading patterns"} together as one system, with its couplings and modes.`,
        action: link("Fit a system", form("system")),
      },
    isLong &&
      isRegular && {
        title: "What comes next?",
        text: "A forecast with its spread, scored against persistence and climatology.",
        action: link("Forecast", form("forecast")),
      },
  ];
  return questions.filter((question) => typeof question === "object");
}

/** Why a dataset answers nothing. @param {Summary} summary */
function obstacle(summary) {
  if (summary.time.count < 2) return "One time has no increments to estimate from.";
  if (summary.grid && !summary.time.step)
    return "The times have no regular step. Resample them before you estimate.";
  return `A series needs ${FEWEST_INCREMENTS} increments to be modelled, and this has ${increments(summary)}.`;
}

/** @param {Page} page @param {Summary} summary @param {Choice} choice @param {Cell} [cell] Of a grid. */
export function questions(page, summary, choice, cell) {
  const found = increments(summary) > 0 ? answerable(page, summary, choice, cell) : [];
  if (!found.length) return html`<p class="note warn">${obstacle(summary)}</p>`;
  if (!page.canWrite) return nothing;
  const card = (/** @type {Question} */ { title, text, action }) =>
    html`<div class="card">
      <h2>${title}</h2>
      <p class="muted">${text}</p>
      ${action}
    </div>`;
  return html`<section class="dataset-questions" aria-label="Questions">${found.map(card)}</section>`;
}
