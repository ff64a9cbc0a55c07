/** What every way of making a dataset shares. */

import { checkField, inputField } from "../../components/controls.js";
import { closeButton, openDialog } from "../../components/dialog.js";
import { submission } from "../../components/form.js";
import { blame } from "../../components/schema-form.js";
import { html } from "../../lib/lit.js";
import { go } from "../../lib/router.js";
import { optionsForm } from "./options-form.js";

/**
 * @typedef {object} Creation
 * @property {() => unknown} content
 * @property {string} action
 * @property {(values: Record<string, string>) => Promise<{ id: string }>} create Given what the named inputs hold.
 * @property {() => import("../../components/schema-form.js").Form[]} forms Those whose fields a refusal may name.
 */

/** Its value is `dataset_name`. @param {string} placeholder What the dataset is called if the field stays empty. */
export const nameField = (placeholder) =>
  inputField({ label: "Name", name: "dataset_name", maxlength: 200, placeholder });

/** @param {Record<string, string>} values */
export const typedName = (values) => values.dataset_name.trim() || undefined;

/** The name and options of a first import, at their defaults. @param {import("../../components/schema-form.js").Schema} schema */
export function importSettings(schema) {
  const options = optionsForm(schema, {});
  let daily = true;
  return {
    forms: options.forms,
    template: () =>
      html`<div class="fields">${nameField("After the first file")}</div>
        <div>
          ${checkField({ label: "Make daily means of sub-daily heat fluxes", checked: daily, onChange: (checked) => (daily = checked) })}
          <small
            >Otherwise their drift is mostly the cycle of day and night. Other data keeps its own step.</small
          >
        </div>
        <details>
          <summary>Select and prepare (you can also do this afterwards)</summary>
          ${options.template()}
        </details>`,
    options: () => ({ ...(daily && { step: "auto" }), ...options.values() }),
  };
}

/** The view of a form that makes a dataset and then opens its page. @param {Creation} spec @param {unknown} [cancel] */
export function creationForm({ content, action, create, forms }, cancel) {
  const sending = submission((values) =>
    create(values).then(
      ({ id }) => go(`/datasets/${id}`),
      (error) => blame(forms(), error),
    ),
  );
  return () =>
    html`<form class="stack" @submit=${sending.submit}>
      ${content()}${sending.note()}
      <div class="actions">${cancel}<button class="primary" ?disabled=${sending.busy}>${action}</button></div>
    </form>`;
}

/** @param {string} title @param {Creation} spec */
export const creationDialog = (title, spec) => openDialog(title, creationForm(spec, closeButton("Cancel")));
