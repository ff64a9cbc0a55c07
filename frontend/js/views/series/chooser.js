/** Three ways to a series: an upload, a built-in process, or a point of a map. */

import { inputField, selectField } from "../../components/controls.js";
import { submission } from "../../components/form.js";
import { statusBadge } from "../../components/job-status.js";
import { messageOf, syntheticBadge } from "../../components/states.js";
import { table } from "../../components/table.js";
import { api } from "../../lib/api.js";
import { ago, count } from "../../lib/format.js";
import { html, nothing, redraw } from "../../lib/lit.js";
import { href } from "../../lib/router.js";
import { openComparison } from "./start.js";

/**
 * @typedef {import("../../lib/page.js").Page} Page
 * @typedef {import("../../lib/api.js").Schemas} Schemas
 * @typedef {import("./start.js").Choice} Choice
 */

const LENGTHS = [10_000, 100_000, 1_000_000];
const NUMBER = { type: "number", required: true };

/**
 * @param {Page} page @param {string} title @param {() => unknown} content
 * @param {(values: Record<string, string>) => Choice | Promise<Choice>} [choose] Absent if there is no choice.
 */
function card(page, title, content, choose) {
  const sending = submission(async (values) => choose && openComparison(page, await choose(values)));
  return () =>
    html`<form class="card stack" aria-label=${title} @submit=${sending.submit}>
      <h2>${title}</h2>
      ${content()}${sending.note()}
      ${choose ? html`<div><button type="submit" class="primary" ?disabled=${sending.busy}>Compare the models</button></div>` : nothing}
    </form>`;
}

/** A dataset and one of its variables. @param {Page} page @param {Schemas["Dataset"][]} datasets */
function variableFields(page, datasets) {
  const chosen = { dataset: page.get("dataset"), flux: page.get("flux") ?? "latent" };
  /** @param {"dataset" | "flux"} name @param {string} label @param {string[][]} options */
  const select = (name, label, options) =>
    selectField({
      name,
      label,
      options,
      value: chosen[name],
      onChange: (value) => ((chosen[name] = value), redraw()),
    });
  return () => {
    const { variables } = datasets.find(({ id }) => id === chosen.dataset) ?? datasets[0];
    const [names, fluxes] = [
      datasets.map(({ id, name }) => [id, name]),
      variables.map(({ name }) => [name, name]),
    ];
    return [select("dataset", "Dataset", names), select("flux", "Variable", fluxes)];
  };
}

/** @param {Page} page @param {Schemas["Dataset"][]} series */
function uploaded(page, series) {
  const title = "An uploaded series";
  const hint = html`<p class="muted">
    Any table with a column of values will do. <a href=${href("/datasets")}>Upload a file</a>.
  </p>`;
  if (!series.length) return card(page, title, () => hint);
  const fields = variableFields(page, series);
  const content = () => [hint, fields()];
  return card(page, title, content, ({ dataset, flux }) => ({ dataset, flux }));
}

/** @param {Page} page @param {Schemas["BuiltInProcess"][]} processes @param {Schemas["Dataset"][]} datasets */
function builtIn(page, processes, datasets) {
  let [process] = processes;
  /** @param {string} chosen */
  function onChange(chosen) {
    process = processes.find(({ name }) => name === chosen) ?? process;
    redraw();
  }
  const options = processes.map(({ name, title }) => [name, title]);
  const lengths = LENGTHS.map((steps) => [String(steps), count(steps, "step")]);
  const content = () =>
    html`<p class="muted">A synthetic series whose drift and diffusion are known.</p>
      ${selectField({ label: "Process", options, value: process.name, onChange })}
      <p class="muted">${process.description}</p>
      <div class="toolbar">
        ${selectField({ label: "Length", name: "steps", options: lengths, value: "100000" })}
        ${inputField({ ...NUMBER, label: "Seed", name: "seed", value: 0, min: 0, step: 1 })}
      </div>`;
  return card(page, "A built-in process", content, async ({ steps, seed }) => {
    const wanted = { generator: "series", process: process.name, steps: +steps, seed: +seed };
    const made = datasets.find(({ options }) =>
      Object.entries(wanted).every(([key, value]) => options[key] === value),
    );
    const name = `${process.title}, ${count(wanted.steps, "step")}, seed ${wanted.seed}`;
    return { dataset: (made ?? (await api.post("/datasets/synthetic", { body: { ...wanted, name } }))).id };
  });
}

/** @param {Page} page @param {Schemas["Dataset"][]} grids */
function point(page, grids) {
  const title = "A point of a map";
  const hint = html`<p class="muted">
    Click any map and choose “Model this point”, or type a place here. A series with a trend or a season is
    modelled as its anomaly.
  </p>`;
  if (!grids.length) return card(page, title, () => hint);
  const fields = variableFields(page, grids);
  /** @param {string} name @param {string} label @param {number} max */
  const degrees = (name, label, max) =>
    inputField({ ...NUMBER, name, label, value: page.number(name) ?? "", min: -max, max });
  const content = () =>
    html`${hint}${fields()}
      <div class="toolbar">${degrees("lat", "Latitude", 90)}${degrees("lon", "Longitude", 360)}</div>`;
  return card(page, title, content, ({ dataset, flux, lat, lon }) => ({
    dataset,
    flux,
    lat: +lat,
    lon: +lon,
  }));
}

/** @param {Schemas["Job"][]} jobs */
function recent(jobs) {
  const rows = jobs.map((job) => [
    html`<a href=${href(`/job/${job.id}`)}>${job.name}</a> ${job.synthetic ? syntheticBadge() : nothing}`,
    job.summary?.recommended,
    statusBadge(job),
    ago(job.created_at),
  ]);
  const label = "Recent series models";
  return html`<section class="card">
    <h2>${label}</h2>
    ${table({ label, columns: ["Job", "Recommended", "Status", "Submitted"], rows })}
  </section>`;
}

/** @param {Page} page @param {unknown} [refusal] Why the series in the address cannot be modelled. */
export async function showChooser(page, refusal) {
  const { signal } = page;
  const [{ items: datasets }, processes, { items: jobs }] = await Promise.all([
    api.get("/datasets", { query: { status: ["ready"], limit: 200 }, signal }),
    api.get("/processes", { signal }),
    api.get("/jobs", { query: { kind: "series", limit: 10 }, signal }),
  ]);
  const series = datasets.filter(({ is_grid, source }) => !is_grid && source !== "synthetic");
  const grids = datasets.filter(({ is_grid }) => is_grid);
  const sources = [uploaded(page, series), builtIn(page, processes, datasets), point(page, grids)];
  return () =>
    html`<div class="page-head"><h1>Series models</h1></div>
      <p class="muted">
        Fit Kramers-Moyal, Mori-Zwanzig, empirical model reduction and their hybrid to one series, and see
        which of them the data supports. The hybrid also finds observation noise, smoothing, spikes, jumps and
        seasons, and takes uneven times.
      </p>
      ${refusal ? html`<p class="note warn" role="alert">${messageOf(refusal)}</p>` : nothing}
      ${
        page.canWrite
          ? html`<div class="series-sources">${sources.map((draw) => draw())}</div>`
          : html`<p class="note">Viewers cannot run jobs. Open an earlier one, or ask a member.</p>`
      }
      ${jobs.length ? recent(jobs) : nothing}`;
}
