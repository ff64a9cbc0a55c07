/** Three ways to a series: an upload, a built-in process, or a point of a map. */

import { field, optionList } from "../../components/old/controls.js";
import { statusBadge } from "../../components/job-status.js";
import { messageOf, syntheticBadge, wasAborted } from "../../components/states.js";
import { table } from "../../components/table.js";
import { api } from "../../lib/api.js";
import { ago, count } from "../../lib/format.js";
import { element, find, html } from "../../lib/html.js";
import { href } from "../../lib/router.js";
import { numberField, selectField } from "./fields.js";
import { openComparison } from "./start.js";

/**
 * @typedef {import("../../lib/page.js").Page} Page
 * @typedef {import("../../lib/api.js").Schemas} Schemas
 */

const LENGTHS = [10_000, 100_000, 1_000_000];

/**
 * @param {Page} page @param {string} title @param {unknown} content
 * @param {((values: Record<string, string>) => Promise<import("./start.js").Choice>) | null} choose
 */
function card(page, title, content, choose) {
  const problem = element`<p class="note warn" role="alert" hidden></p>`;
  /** @param {SubmitEvent} event */
  async function submit(event) {
    event.preventDefault();
    const button = find(form, "[type=submit]", HTMLButtonElement);
    const values = Object.fromEntries([...new FormData(form)].map(([key, value]) => [key, String(value)]));
    button.disabled = problem.hidden = true;
    try {
      if (choose) await openComparison(page, await choose(values));
    } catch (error) {
      problem.textContent = messageOf(error);
      problem.hidden = wasAborted(error);
    }
    button.disabled = false;
  }
  const markup = html`<form class="card stack" aria-label=${title} onsubmit=${submit}>
    <h2>${title}</h2>
    ${content}${problem}${choose && html`<div><button type="submit" class="primary">Compare the models</button></div>`}
  </form>`;
  const form = find(markup, "form", HTMLFormElement);
  return form;
}

/** A dataset and one of its variables. @param {Page} page @param {Schemas["Dataset"][]} datasets */
function variableFields(page, datasets) {
  const names = datasets.map(({ id, name }) => [id, name]);
  const markup = html`<select name="dataset">
    ${optionList(names, page.get("dataset"))}
  </select>`;
  const dataset = find(markup, "select", HTMLSelectElement);
  const variable = element`<select name="flux"></select>`;
  dataset.onchange = () => {
    const variables = datasets[dataset.selectedIndex].variables.map(({ name }) => [name, name]);
    variable.replaceChildren(...optionList(variables, page.get("flux") ?? "latent"));
  };
  dataset.dispatchEvent(new Event("change"));
  return [field("Dataset", dataset), field("Variable", variable)];
}

/** @param {Page} page @param {Schemas["Dataset"][]} series */
function uploaded(page, series) {
  const upload = html`<p class="muted">
    Any table with a column of values will do. <a href=${href("/datasets")}>Upload a file</a>.
  </p>`;
  if (!series.length) return card(page, "An uploaded series", upload, null);
  return card(
    page,
    "An uploaded series",
    [upload, variableFields(page, series)],
    async ({ dataset, flux }) => ({
      dataset,
      flux,
    }),
  );
}

/** @param {Page} page @param {Schemas["BuiltInProcess"][]} processes @param {Schemas["Dataset"][]} datasets */
function builtIn(page, processes, datasets) {
  const about = element`<p class="muted">${processes[0].description}</p>`;
  const process = selectField(
    "Process",
    "process",
    processes.map(({ name, title }) => [name, title]),
  );
  const select = find(process, "select", HTMLSelectElement);
  select.onchange = () => (about.textContent = processes[select.selectedIndex].description);
  const lengths = LENGTHS.map((steps) => [String(steps), count(steps, "step")]);
  const content = html`<p class="muted">A synthetic series whose drift and diffusion are known.</p>
    ${process}${about}
    <div class="toolbar">
      ${selectField("Length", "steps", lengths, "100000")}${numberField("Seed", "seed", { value: 0, min: 0, step: 1 })}
    </div>`;
  return card(page, "A built-in process", content, async (values) => {
    const wanted = { generator: "series", process: values.process, steps: +values.steps, seed: +values.seed };
    const made = datasets.find(({ options }) =>
      Object.entries(wanted).every(([key, value]) => options[key] === value),
    );
    const name = `${processes[select.selectedIndex].title}, ${count(wanted.steps, "step")}, seed ${wanted.seed}`;
    return { dataset: (made ?? (await api.post("/datasets/synthetic", { body: { ...wanted, name } }))).id };
  });
}

/** @param {Page} page @param {Schemas["Dataset"][]} grids */
function point(page, grids) {
  const hint = html`<p class="muted">
    Click any map and choose “Model this point”, or type a place here. A seasonal series is modelled as its
    anomaly.
  </p>`;
  if (!grids.length) return card(page, "A point of a map", hint, null);
  const content = html`${hint}${variableFields(page, grids)}
    <div class="toolbar">
      ${numberField("Latitude", "lat", { value: page.number("lat"), min: -90, max: 90 })}
      ${numberField("Longitude", "lon", { value: page.number("lon"), min: -360, max: 360 })}
    </div>`;
  return card(page, "A point of a map", content, async ({ dataset, flux, lat, lon }) => ({
    dataset,
    flux,
    lat: +lat,
    lon: +lon,
  }));
}

/** @param {Schemas["Job"][]} jobs */
function recent(jobs) {
  const rows = jobs.map((job) => [
    html`<a href=${href(`/job/${job.id}`)}>${job.name}</a> ${job.synthetic && syntheticBadge()}`,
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
  const sources = () =>
    html`<div class="series-sources">
      ${uploaded(page, series)}${builtIn(page, processes, datasets)}${point(page, grids)}
    </div>`;
  page.root.append(
    html`<div class="page-head"><h1>Series models</h1></div>
      <p class="muted">
        Fit Kramers-Moyal, Mori-Zwanzig, empirical model reduction and their hybrid to one series, and see
        which of them its second half supports.
      </p>
      ${refusal && html`<p class="note warn" role="alert">${messageOf(refusal)}</p>`}
      ${page.canWrite ? sources() : html`<p class="note">Viewers cannot run jobs. Open an earlier one, or ask a member.</p>`}
      ${jobs.length > 0 && recent(jobs)}`,
  );
}
