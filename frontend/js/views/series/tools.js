/** What is computed from the fitted models on request: passage times and surrogates. */

import { inputControl } from "../../components/old/controls.js";
import { panel } from "../../components/old/panel.js";
import { attempt } from "../../components/states.js";
import { table } from "../../components/table.js";
import { api, apiUrl, send } from "../../lib/api.js";
import { save } from "../../lib/download.js";
import { number, withUnits } from "../../lib/format.js";
import { find, html } from "../../lib/html.js";
import { valueTitle } from "./charts.js";
import { numberField, selectField } from "./fields.js";

/**
 * @typedef {import("../../lib/page.js").JobPage} JobPage
 * @typedef {import("./traces.js").Comparison} Comparison
 */

/** @param {JobPage} page @param {Comparison} data */
export function passageCard(page, data) {
  const [from, to] = [
    ["start", "From"],
    ["target", "To"],
  ].map(([key, label]) => inputControl(page, { key, label, type: "number" }));
  const times = panel(page, ["start", "target"], async (signal) => {
    const query = { start: page.number("start"), target: page.number("target") };
    const found = await api.get("/jobs/{job_id}/passage", { path: { job_id: page.job.id }, query, signal });
    find(from, "input", HTMLInputElement).value = String(found.start);
    find(to, "input", HTMLInputElement).value = String(found.target);
    const rows = found.times.map(({ model, by, mean, standard_error: error, members, unfinished }) => [
      model,
      mean == null
        ? `over ${number(found.followed_for)}`
        : number(mean) + (error ? ` ± ${number(error, 2)}` : ""),
      by === "simulation"
        ? `${members} runs${unfinished ? `, ${unfinished} unfinished` : ""}`
        : "Fokker-Planck",
    ]);
    const columns = ["Model", withUnits("Mean time", found.time_unit), "By"];
    const exact = found.times.some(({ by }) => by !== "simulation");
    return html`${table({ label: "Mean first-passage times", columns, rows })}
    ${exact && html`<p class="muted">Fokker-Planck also counts crossings between two steps, so its time is shorter.</p>`}`;
  });
  return html`<section class="card stack">
    <h3>Mean first-passage time of ${valueTitle(data)}</h3>
    <div class="toolbar">${from}${to}</div>
    ${times}
  </section>`;
}

/** @param {JobPage} page @param {Comparison} data @param {string} leading */
export function surrogateCard({ job, signal }, data, leading) {
  /** @param {SubmitEvent} event */
  async function download(event) {
    event.preventDefault();
    const button = /** @type {HTMLButtonElement} */ (event.submitter);
    const { model, ...sizes } = Object.fromEntries(
      [...new FormData(button.form ?? undefined)].map(([key, value]) => [key, String(value)]),
    );
    const path = { job_id: job.id };
    const [url, name] =
      button.value === "model"
        ? [apiUrl("/jobs/{job_id}/model.nc", { path, query: { model } }), `${model} model.nc`]
        : [
            apiUrl("/jobs/{job_id}/surrogates", { path, query: { model, ...sizes, format: button.value } }),
            `${model} synthetic surrogates.${button.value}`,
          ];
    button.disabled = true;
    await attempt(async () => save(`${data.variable} ${name}`, await (await send(url, { signal })).blob()));
    button.disabled = false;
  }
  return html`<form class="card stack" aria-label="Surrogates" onsubmit=${download}>
    <h3>Download surrogates</h3>
    <div class="toolbar">
      ${selectField(
        "Model",
        "model",
        data.model.map((model) => [model, model]),
        leading,
      )}
      ${numberField("Members", "members", { value: 10, min: 1, max: 5000, step: 1 })}
      ${numberField("Steps", "steps", { value: Math.min(data.increments + 1, 100_000), min: 1, step: 1 })}
      ${numberField("Seed", "seed", { value: 0, min: 0, step: 1 })}
      <button type="submit" class="primary" value="csv">CSV</button>
      <button type="submit" value="nc">NetCDF</button>
      <button type="submit" class="quiet end" value="model">The model itself</button>
    </div>
  </form>`;
}
