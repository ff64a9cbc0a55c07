/** Reading a dataset's files again with other options. A dataset never changes, so this makes a new one. */

import { api } from "../../lib/api.js";
import { html } from "../../lib/lit.js";
import { mayChange } from "../jobs/actions.js";
import { creationDialog, creationForm, nameField, typedName } from "./creating.js";
import { fieldsFor, optionSchema, optionsForm } from "./options-form.js";

/**
 * @typedef {import("./actions.js").Dataset} Dataset
 * @typedef {import("./options-form.js").Options} Options
 */

const LONGEST_NAME = 200;
const NEW_DATASET = "This makes a new dataset from the same files. The present one and its results stay.";

/**
 * The dataset's name with the new value of each option that it quotes, and the changes that it does not quote.
 * @param {Dataset} dataset @param {Options} options
 */
function corrected({ name, options: before }, options) {
  const unquoted = [];
  for (const key of Object.keys({ ...before, ...options })) {
    if (JSON.stringify(before[key]) === JSON.stringify(options[key])) continue;
    const label = key.replaceAll("_", " ");
    const isGrid = key === "regrid" && options.regrid && typeof options.regrid !== "number";
    const change = isGrid ? "regridded" : `${label} ${[options[key] ?? "default"].flat().join(", ")}`;
    const quoted = new RegExp(`(?<=\\(|; )${label}(ded| [^;()]*)(?=[;)])`);
    if (quoted.test(name)) name = name.replace(quoted, () => change);
    else unquoted.push(change);
  }
  return { name: name.slice(0, LONGEST_NAME), unquoted };
}

/** The dataset's name with what differs, as in "london (step 1W)". @param {Dataset} dataset @param {Options} options */
function derivedName(dataset, options) {
  const { name, unquoted } = corrected(dataset, options);
  const added = unquoted.join("; ") || (name === dataset.name && "copy");
  return (added ? `${name} (${added})` : name).slice(0, LONGEST_NAME);
}

/** @param {Dataset} dataset @param {Options} options @param {string} [name] */
const derive = (dataset, options, name = derivedName(dataset, options)) =>
  api.post("/datasets/{dataset_id}/derive", { path: { dataset_id: dataset.id }, body: { options, name } });

/** The same files on all of another dataset's grid. @param {Dataset} dataset @param {Dataset} other */
export function onGridOf(dataset, other) {
  const options = { ...dataset.options, region: undefined, regrid: other.id };
  return derive(dataset, options, `${dataset.name} on the grid of ${other.name}`.slice(0, LONGEST_NAME));
}

/** @param {Dataset} dataset */
export async function prepare(dataset) {
  const variables = dataset.options.variables ? [] : dataset.variables.map(({ name }) => name);
  const form = optionsForm(await optionSchema(), dataset.options, { variables, isGrid: dataset.is_grid });
  creationDialog("Select, resample or transform", {
    content: () =>
      html`<p class="muted wide-dialog">${NEW_DATASET}</p>
        ${form.template()}${nameField("This one's, with what changes")}`,
    action: "Make the dataset",
    create: (values) => derive(dataset, form.values(), typedName(values)),
    forms: () => form.forms,
  });
}

/** @param {Dataset} dataset @param {{ text: string, option: string, value?: string | null }} assumption */
export async function changeAssumption(dataset, { text, option, value }) {
  const { [option]: given, ...others } = dataset.options;
  const form = fieldsFor(await optionSchema(), [option], { [option]: given ?? value });
  creationDialog("Change this assumption", {
    content: () =>
      html`<p class="note">${text}</p>
        <div class="one-field">${form.template()}</div>
        <p class="muted">${NEW_DATASET}</p>`,
    action: "Read the files again",
    create: () => derive(dataset, { ...others, ...form.values() }),
    forms: () => [form],
  });
}

/** The control that answers a failed import, above all the others. @param {import("../../lib/page.js").Page} page @param {Dataset} dataset */
export async function retryForm(page, dataset) {
  const schema = await optionSchema();
  const asked = [dataset.error_field?.split(".")[0] ?? ""].filter((name) => name in schema.properties);
  const answer = fieldsFor(schema, asked, dataset.options);
  const others = optionsForm(schema, dataset.options, { omit: asked });
  const form = creationForm({
    content: () =>
      asked.length
        ? html`<div class="one-field">${answer.template()}</div>
            <details>
              <summary>Other options</summary>
              ${others.template()}
            </details>`
        : others.template(),
    action: "Read the files again",
    async create() {
      const options = { ...others.values(), ...answer.values() };
      const retried = await derive(dataset, options, corrected(dataset, options).name);
      // The new import holds the same files, so the failed one has nothing left to offer.
      if (mayChange(page, dataset))
        await api.delete("/datasets/{dataset_id}", { path: { dataset_id: dataset.id } });
      return retried;
    },
    forms: () => [answer, ...others.forms],
  });
  return asked.length
    ? form
    : () =>
        html`<details>
          <summary>Try these files with other options</summary>
          ${form()}
        </details>`;
}
