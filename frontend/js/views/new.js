/** The job form. Its methods, fields and explanations all come from the server's registry. */

import { field, optionList, selectControl } from "../components/old/controls.js";
import { schemaForm } from "../components/old/schema-form.js";
import { empty, syntheticBadge } from "../components/states.js";
import { api } from "../lib/api.js";
import { count } from "../lib/format.js";
import { element, html, stylesheet } from "../lib/html.js";
import { methods, parseTags } from "../lib/jobs.js";
import { href } from "../lib/router.js";
import { compareMethods, submit, SWEPT } from "./new/submit.js";

/**
 * @typedef {import("../lib/api.js").Schemas["Dataset"]} Dataset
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
function describe({ id, sizes, step, start, end, is_grid, synthetic }) {
  const shape = is_grid ? `${sizes.lat} × ${sizes.lon} cells` : "One series";
  const subDaily = /hour|minute|second/.test(step ?? "") && is_grid;
  return html`<p class="muted">
      ${synthetic && syntheticBadge()} ${shape}, ${count(sizes.time, "time")} from ${start} to
      ${end}${step && `, in steps of ${step}`}.
    </p>
    ${
      subDaily &&
      html`<p class="note warn">
        At a step of ${step} the drift is mostly the daily cycle. For the paper's maps,
        <a href=${href(`/datasets/${id}`)}>derive daily means</a> first.
      </p>`
    }`;
}

/** @param {Method[]} offered @param {Method} chosen @param {(name: string) => void} choose */
function methodList(offered, chosen, choose) {
  const option = (/** @type {Method} */ { name, title }) =>
    html`<label
      ><input
        type="radio"
        name="method"
        checked=${name === chosen.name}
        onchange=${() => choose(name)}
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

/** @param {import("../lib/page.js").Page} page */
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
  page.root.append(html`<h1>New job</h1>`);
  if (!page.canWrite || !datasets.length) {
    const state = page.canWrite
      ? empty(
          "There is no data yet",
          "Upload files, or generate synthetic data, and then come back.",
          html`<a class="button primary" href="#/datasets">Add data</a>`,
        )
      : empty("Your account can only view", "Ask an administrator to make you a member.");
    return page.root.append(html`<div class="card">${state}</div>`);
  }

  const dataset = () => datasets.find(({ id }) => id === page.get("dataset")) ?? datasets[0];
  const offered = () => all.filter(({ needs_grid }) => dataset().is_grid || !needs_grid);
  const method = () =>
    offered().find(({ name }) => name === page.get("method")) ??
    offered().find(({ kind }) => kind === (dataset().is_grid ? "field" : "series")) ??
    all[0];
  const flux = document.createElement("select");
  const [name, tags, note] = [0, 1, 2].map(() => document.createElement("input"));
  const summary = element`<div class="stack"></div>`;
  const list = element`<div class="method-list"></div>`;
  const details = element`<div class="stack"></div>`;
  const compare = element`<button value="compare">Compare methods</button>`;
  let parameters = schemaForm({});
  // Typed values follow a change of method only within a kind: elsewhere "start" means something else.
  let shownKind = "";
  /** @type {Record<string, unknown> | undefined} */
  let carried = earlier?.parameters;

  flux.onchange = () => page.set({ flux: flux.value }, { replace: true });
  page.watch(["dataset"], () => {
    const { variables } = dataset();
    const options = variables.map((one) => [
      one.name,
      one.long_name && one.long_name !== one.name ? `${one.name}: ${one.long_name}` : one.name,
    ]);
    if (options.length > 1) options.push([EVERY_VARIABLE, "Every variable, a job for each"]);
    const preferred = [page.get("flux"), "latent"].find((one) => options.some(([value]) => value === one));
    flux.replaceChildren(...optionList(options, preferred));
    summary.replaceChildren(describe(dataset()));
    list.replaceChildren(
      ...methodList(offered(), method(), (chosen) => page.set({ method: chosen }, { replace: true })),
    );
  });
  page.watch(["dataset", "method"], () => {
    const { title, description, schema, kind } = method();
    parameters = schemaForm(schema, {
      values: carried ?? (kind === shownKind ? parameters.values() : {}),
      several: SWEPT,
    });
    carried = undefined;
    shownKind = kind;
    compare.hidden = kind !== "field";
    const swept = SWEPT.filter((key) => key in Object(schema.properties));
    details.replaceChildren(
      html`<div>
          <h2>${title}</h2>
          <p class="muted">${description}</p>
        </div>
        ${parameters.element}
        ${swept.length > 0 && html`<small>To sweep, give ${swept.join(" or ")} several values, such as 10, 20, 50. Each combination is a job.</small>`}`,
    );
  });

  /** @param {SubmitEvent} event */
  async function run(event) {
    event.preventDefault();
    const request = {
      dataset: dataset().id,
      flux: flux.value === EVERY_VARIABLE ? dataset().variables.map((one) => one.name) : flux.value,
      method: method().name,
      name: name.value.trim() || null,
      tags: parseTags(tags.value),
      note: note.value,
      ...parameters.values(),
    };
    if (form.ariaBusy) return;
    form.ariaBusy = "true";
    await (event.submitter === compare ? compareMethods(request) : submit(request)).catch(
      parameters.showError,
    );
    form.ariaBusy = null;
  }

  const form = element`<form class="stack" onsubmit=${run}>
    <section class="card stack" aria-label="Data">
      <div class="fields wide">
        ${selectControl(page, { key: "dataset", label: "Dataset", options: datasets.map(({ id, name }) => [id, name]), clears: ["flux"] })}
        ${field("Variable", flux)}
      </div>
      ${summary}
    </section>
    <section class="card method-choice" aria-label="Method">
      ${list}
      <div class="stack">
        ${details}
        <details>
          <summary>Name, tags and note</summary>
          <div class="fields">
        ${field("Name", name, "Made from the data and the method if left empty.")}
            ${field("Tags", tags, "To find it again. Separate them with commas.")}
            ${field("Note", note, "For your team, or yourself.")}
          </div>
        </details>
        <div class="row run-row"><button class="primary">Run</button>${compare}</div>
      </div>
    </section>
  </form>`;
  page.root.append(form);
}
