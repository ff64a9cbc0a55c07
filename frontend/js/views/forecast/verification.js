/** How the method scored on held-out time, beside the simple forecasts that it should beat. */

import { chart, loadFigure } from "../../components/chart.js";
import { fold } from "../../components/fold.js";
import { empty, panel } from "../../components/states.js";
import { table } from "../../components/table.js";
import { api } from "../../lib/api.js";
import { count, shortTimes, withUnits } from "../../lib/format.js";
import { guard, html } from "../../lib/lit.js";

/** @typedef {import("../../lib/api.js").Schemas["Verification"]} Scores */

/** @type {Record<string, string>} */
const NAMES = { driftmap: "Driftmap", persistence: "Persistence", climatology: "Climatology", ar1: "AR(1)" };

/** How one lead scored beside the best baseline. @param {Scores} scores @param {number} index */
function againstBest(scores, index) {
  const skills = scores.skill.slice(1).map((skill) => skill[index] ?? NaN);
  const gain = Math.min(...skills);
  const text = `${Math.abs(100 * gain).toFixed(1)}% ${gain < 0 ? "worse" : "better"}`;
  return { gain, text, rival: NAMES[scores.model[1 + skills.indexOf(gain)]] };
}

/** @param {Scores} scores @param {number} lead @param {string | null} step */
function verdict(scores, lead, step) {
  const [{ gain, text, rival }, coverage] = [againstBest(scores, lead - 1), scores.coverage[0][lead - 1]];
  if (Number.isNaN(gain) || coverage == null) return "There was no held-out time to verify this lead on.";
  return `On held-out time, forecasts for lead ${lead} (steps of ${step}) scored ${text} than the best baseline, ${rival}. Their 90% range held ${Math.round(100 * coverage)}% of the outcomes.`;
}

/** @param {Scores} scores @param {string | null} step */
function scoreTable(scores, step) {
  const rows = scores.lead.map((lead, index) => {
    const { gain, text, rival } = againstBest(scores, index);
    const coverage = scores.coverage[0][index];
    const tone = gain > 0.005 ? "good" : gain < -0.005 ? "bad" : "";
    return [
      lead,
      ...scores.crps.map((crps) => crps[index]),
      Number.isNaN(gain) ? null : html`<span class="badge ${tone}">${text}</span> than ${rival}`,
      coverage === null ? null : `${Math.round(100 * coverage)}%`,
      count(scores.cases[index]),
    ];
  });
  const columns = [`Lead (steps of ${step})`, ...scores.model.map((model) => NAMES[model])];
  return table({
    label: "Verification by lead",
    columns: [...columns, "Against the best baseline", "In the 90% range", "Cases"],
    rows,
  });
}

/** @param {import("../../lib/result.js").ResultPage} page @param {() => number} lead The chosen lead. */
export function verification(page, lead) {
  const loaded = page.load([], (signal) =>
    api.get("/jobs/{job_id}/forecast/verification", { path: { job_id: page.job.id }, signal }),
  );

  /** @param {Scores} scores @param {ReturnType<typeof loadFigure>[]} figures */
  function draw(scores, figures) {
    if (!scores.cases[0])
      return empty("Not verified", "The last fifth of the data before the start has no values to score.");
    const cells = scores.sampled_cells > 1 ? ` in ${count(scores.sampled_cells, "cell")}` : "";
    const [from, to] = [scores.verified_from, scores.verified_to].map(shortTimes(page.result));
    return html`<p class="muted">
        The whole fit was repeated on the data before ${from}, and scored from then to ${to}${cells}. The
        table gives the ${withUnits("CRPS", scores.units.crps)}, the typical distance between a forecast
        distribution and the outcome. Less is better.
      </p>
      ${guard([scores], () => scoreTable(scores, page.result.step))}
      <div class="columns">${figures.map((figure) => panel(figure, chart))}</div>`;
  }

  const about = "Scores at every lead, and whether the spread is right";
  return {
    answer: () =>
      html`<p class="answer">
        ${loaded.value ? verdict(loaded.value, lead(), page.result.step) : "\u00a0"}
      </p>`,
    details: fold(page, { name: "verification", title: "Verification", about }, () => {
      const figures = ["ranks", "reliability"].map((name) =>
        loadFigure(page, `/forecast/figures/${name}`, ["time"], () => ({ lead: lead() })),
      );
      return () =>
        html`<section class="card verification">
          ${panel(loaded, (scores) => draw(scores, figures))}
        </section>`;
    }),
  };
}
