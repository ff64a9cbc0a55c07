/** What every way of making a dataset shares. */

import { field } from "../../components/old/controls.js";
import { closeButton, openDialog } from "../../components/dialog.js";
import { messageOf } from "../../components/states.js";
import { Problem } from "../../lib/api.js";
import { element, find, html } from "../../lib/html.js";
import { go } from "../../lib/router.js";
import { optionSchema, optionsForm } from "./options-form.js";

/** @param {string} placeholder What the dataset is called if the field stays empty. */
export function nameField(placeholder) {
  const input = find(html`<input maxlength="200" placeholder=${placeholder} />`, "input", HTMLInputElement);
  return { element: field("Name", input), value: () => input.value.trim() || undefined };
}

/** The name and options of a first import. */
export async function importSettings() {
  const name = nameField("After the first file");
  const daily = find(html`<input type="checkbox" checked />`, "input", HTMLInputElement);
  const form = optionsForm(await optionSchema(), {});
  const error = element`<p class="note bad" role="alert" hidden></p>`;
  const more = element`<details><summary>Select and prepare (you can also do this afterwards)</summary>${form.element}</details>`;
  return {
    element: element`<div class="stack">
      <div class="fields">${name.element}</div>
      <div>
        <label class="check">${daily}Make daily means of sub-daily heat fluxes</label>
        <small>Otherwise their drift is mostly the cycle of day and night. Other data keeps its own step.</small>
      </div>
      ${more}${error}
    </div>`,
    values() {
      error.hidden = true;
      return { name: name.value(), options: { ...(daily.checked && { step: "auto" }), ...form.values() } };
    },
    /** @param {unknown} failure */
    showError(failure) {
      if (more.hasAttribute("open") && failure instanceof Problem && failure.field)
        return form.showError(failure);
      Object.assign(error, { hidden: false, textContent: messageOf(failure) });
    },
  };
}

/**
 * A form that makes a dataset and then opens its page.
 * @param {{ content: unknown, action: string, create: () => Promise<{ id: string }>,
 *   showError: (failure: unknown) => void, cancel?: unknown }} spec
 */
export function creationForm({ content, action, create, showError, cancel }) {
  const button = find(html`<button class="primary">${action}</button>`, "button", HTMLButtonElement);
  /** @param {SubmitEvent} event */
  async function submit(event) {
    event.preventDefault();
    button.disabled = true;
    try {
      go(`/datasets/${(await create()).id}`);
    } catch (failure) {
      showError(failure);
    } finally {
      button.disabled = false;
    }
  }
  return element`<form class="stack" onsubmit=${submit}>${content}<div class="actions">${cancel}${button}</div></form>`;
}

/** @param {string} title @param {Parameters<typeof creationForm>[0]} spec */
export const creationDialog = (title, spec) =>
  openDialog(title, creationForm({ ...spec, cancel: closeButton("Cancel") }));
