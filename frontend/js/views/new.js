/** The job form. Its methods, fields and explanations all come from the server's registry. */

import { inputField, selectControl, selectField } from "../components/controls.js";
import { submission } from "../components/form.js";
import { blame, schemaForm } from "../components/schema-form.js";
import { empty, syntheticBadge } from "../components/states.js";
import { api } from "../lib/api.js";
import { stylesheet } from "../lib/dom.js";
import { methods, parseTags } from "../lib/jobs.js";
import { html, live, nothing } from "../lib/lit.js";
import { href } from "../lib/router.js";
import { shape, span } from "./datasets/describe.js";
import { compareMethods, storageNote, submit, SWEPT } from "./new/submit.js";
import { takesSeveral, variableChoice } from "./new/variables.js";

/**
 * @typedef {import("../lib/api.js").Schemas["Dataset"]} Dataset
 * @typedef {import("../lib/page.js").Page} Page
 * @typedef {Awaited<ReturnType<typeof methods>>[0]} Method
 */

const MOST_DATASETS = 200;
const EVERY_VARIABLE = "*";

/** @param {Method} method */
const groupOf = ({ kind }) =>
  kind === "field"
    ? "Drift and diffusion"
    : /series|mixture/.test(kind)
      ? "Models of one series"
      : "Further analyses";

/** @param {Dataset} dataset */
function describe(dataset) {
  const { id, step, is_grid, synthetic } = dataset;
  const subDaily = /hour|minute|second/.test(step ?? "") && is_grid;
  return html`<p class="muted">
      ${synthetic ? syntheticBadge() : nothing} ${shape(dataset)}, from ${span(dataset)}.
    </p>
    ${
      subDaily
        ? html`<p class="note warn">
            At a step of ${step} the drift is mostly the daily cycle. For the paper's maps,
            <a href=${href(`/datasets/${id}`)}>derive daily means</a> first.
          </p>`
        : nothing
    }`;
}

/** @param {Method[]} offered @param {Method} chosen @param {(name: string) => void} choose */
function methodList(offered, chosen, choose) {
  const option = (/** @type {Method} */ { name, title }) =>
    html`<label
      ><input
        type="radio"
        name="method"
        .checked=${live(name === chosen.name)}
        @change=${() => choose(name)}
      />${title}</label
    >`;
  return [...Map.groupBy(offered, groupOf)].map(
    ([group, members]) =>
      html`<fieldset>
        <legend>${group}</legend>
        ${members.map(option)}
      </fieldset>`,
  );
}

/** @param {Dataset} dataset @param {Method} method */
function variableOptions({ variables }, method) {
  const options = variables.map(({ name, long_name }) => [
    name,
    long_name && long_name !== name ? `${name}: ${long_name}` : name,
  ]);
  return options.length > 1 && !takesSeveral(method)
    ? [...options, [EVERY_VARIABLE, "Every variable, a job for each"]]
    : options;
}

/** @param {Method} method */
function sweepHint({ schema }) {
  const swept = SWEPT.filter((key) => key in Object(schema.properties)).join(" or ");
  return (
    swept &&
    html`<small
      >To sweep, give ${swept} several values, such as 10, 20, 50. Each combination is a job.</small
    >`
  );
}

/** @param {Page} page */
function noForm({ canWrite }) {
  const add = html`<a class="button primary" href="#/datasets">Add data</a>`;
  const state = canWrite
    ? empty("There is no data yet", "Upload files, or generate synthetic data, and then come back.", add)
    : empty("Your account can only view", "Ask an administrator to make you a member.");
  return html`<div class="card">${state}</div>`;
}

/** @param {Page} page @param {Method[]} all @param {Dataset[]} datasets @param {Record<string, unknown>} [values] */
function jobForm(page, all, datasets, values) {
  const dataset = () => datasets.find(({ id }) => id === page.get("dataset")) ?? datasets[0];
  const offered = () => all.filter(({ needs_grid }) => dataset().is_grid || !needs_grid);
  const method = () =>
    offered().find(({ name }) => name === page.get("method")) ??
    offered().find(({ kind }) => kind === (dataset().is_grid ? "field" : "series")) ??
    all[0];
  function flux() {
    const names = variableOptions(dataset(), method()).map(([name]) => name);
    return [page.get("flux"), "latent"].find((name) => names.includes(name ?? "")) ?? names[0];
  }

  const together = variableChoice(dataset, flux, /** @type {string[] | undefined} */ (values?.variables));
  let shown = method();
  let parameters = schemaForm(shown.schema, { values, several: SWEPT, omit: ["variables"] });
  page.watch(["dataset", "method"], () => {
    if (method() === shown) return;
    // Typed values follow a change of method only within a kind: elsewhere "start" means something else.
    const values = method().kind === shown.kind ? parameters.values() : {};
    shown = method();
    parameters = schemaForm(shown.schema, { values, several: SWEPT, omit: ["variables"] });
  });

  const asked = () => ({
    dataset: dataset().id,
    flux: flux() === EVERY_VARIABLE ? dataset().variables.map(({ name }) => name) : flux(),
    method: shown.name,
    ...parameters.values(),
    ...(takesSeveral(shown) && { variables: together.names() }),
  });
  const storage = storageNote(page, ["dataset", "flux", "method"], asked);
  const sending = submission(({ job_name, job_tags, job_note, compare }) => {
    const request = { name: job_name.trim() || null, tags: parseTags(job_tags), note: job_note, ...asked() };
    return (compare ? compareMethods(request) : submit(request)).catch((error) => blame([parameters], error));
  });
  /** @param {string} key */
  const setter = (key) => (/** @type {string} */ value) => page.set({ [key]: value }, { replace: true });

  return () =>
    html`<form class="stack" aria-busy=${sending.busy} @submit=${sending.submit} @input=${storage.update}>
      <section class="card stack" aria-label="Data">
        <div class="fields wide">
          ${selectControl(page, { key: "dataset", label: "Dataset", options: datasets.map(({ id, name }) => [id, name]), clears: ["flux"] })}
          ${selectField({ label: "Variable", options: variableOptions(dataset(), method()), value: flux(), onChange: setter("flux") })}
        </div>
        ${takesSeveral(shown) ? together.template(shown) : nothing} ${describe(dataset())}
      </section>
      <section class="card method-choice" aria-label="Method">
        <div class="method-list">${methodList(offered(), shown, setter("method"))}</div>
        <div class="stack">
          <div>
            <h2>${shown.title}</h2>
            <p class="muted">${shown.description}</p>
          </div>
          ${parameters.template()} ${sweepHint(shown)}
          <details>
            <summary>Name, tags and note</summary>
            <div class="fields">
              ${inputField({ label: "Name", name: "job_name", help: "Made from the data and the method if left empty." })}
              ${inputField({ label: "Tags", name: "job_tags", help: "To find it again. Separate them with commas." })}
              ${inputField({ label: "Note", name: "job_note", help: "For your team, or yourself." })}
            </div>
          </details>
          ${sending.note()}
          <div class="row run-row">
            <button class="primary">Run</button>
            ${shown.kind === "field" ? html`<button name="compare" value="yes">Compare methods</button>` : nothing}
            ${storage.template()}
          </div>
        </div>
      </section>
    </form>`;
}

/** @param {Page} page */
export default async function show(page) {
  const { signal } = page;
  page.title("New job");
  const [from, wanted] = [page.get("from"), page.get("dataset")];
  const [all, { items: datasets }, earlier] = await Promise.all([
    methods(),
    api.get("/datasets", { query: { status: ["ready"], limit: MOST_DATASETS }, signal }),
    from ? api.get("/jobs/{job_id}", { path: { job_id: from }, signal }) : undefined,
    stylesheet("/css/views/jobs.css"),
  ]);
  if (wanted && !datasets.some(({ id }) => id === wanted)) {
    const older = await api.get("/datasets/{dataset_id}", { path: { dataset_id: wanted }, signal });
    if (older.status === "ready") datasets.push(older);
  }
  const form =
    page.canWrite && datasets.length ? jobForm(page, all, datasets, earlier?.parameters) : () => noForm(page);
  return () =>
    html`<h1>New job</h1>
      ${form()}`;
}
