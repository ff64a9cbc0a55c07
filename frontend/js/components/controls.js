/**
 * Labelled inputs. A `...Field` shows the value that it is given. A `...Control` is bound to one key of
 * the URL, and leaves a value equal to `fallback` out of it.
 */

import { html, live, nothing, withId } from "../lib/lit.js";

/**
 * @typedef {import("../lib/page.js").Page} Page
 * @typedef {Record<string, string> | string[][]} Choices Labels by value, or pairs of the two.
 * @typedef {{ key: string, label: string, options: Choices, fallback?: string, clears?: string[] }} ChoiceSpec
 *   `clears` names the keys that a new choice makes meaningless.
 * @typedef {{ label: string, name?: string, help?: string, error?: string, required?: boolean }} FieldSpec
 * @typedef {FieldSpec & { type?: string, placeholder?: string, min?: number, max?: number, step?: number | "any",
 *   size?: number, minlength?: number, maxlength?: number, autocomplete?: string,
 *   suggestions?: Choices }} InputSpec
 * @typedef {(value: string, input: HTMLInputElement) => unknown} Listener
 */

/** @param {Choices} choices */
const pairs = (choices) => (Array.isArray(choices) ? choices : Object.entries(choices));

/** @param {Listener} [listener] */
const withValue = (listener) =>
  listener && ((/** @type {{ target: HTMLInputElement }} */ { target }) => listener(target.value, target));

/**
 * Any input under its label. `control` is given the input's `id` and its `aria-describedby`.
 * @param {FieldSpec} spec @param {(id: string, describedBy: string | typeof nothing) => unknown} control
 */
export const field = ({ label, help, error }, control) =>
  withId(
    (id) =>
      html`<div class="field">
        <label for=${id}>${label}</label>${control(id, help ? `${id}-help` : nothing)}
        ${help ? html`<small id="${id}-help">${help}</small>` : nothing}
        ${error ? html`<small class="error" role="alert">${error}</small>` : nothing}
      </div>`,
  );

/**
 * What the user is typing stays through a redraw, until `value` itself changes.
 * @param {InputSpec & { value?: unknown, onInput?: Listener, onChange?: Listener }} spec
 */
export const inputField = (spec) =>
  field(
    spec,
    (id, describedBy) =>
      html`<input
          id=${id}
          type=${spec.type ?? "text"}
          name=${spec.name ?? nothing}
          placeholder=${spec.placeholder ?? nothing}
          min=${spec.min ?? nothing}
          max=${spec.max ?? nothing}
          step=${spec.step ?? (spec.type === "number" ? "any" : nothing)}
          size=${spec.size ?? nothing}
          minlength=${spec.minlength ?? nothing}
          maxlength=${spec.maxlength ?? nothing}
          list=${spec.suggestions ? `${id}-list` : nothing}
          autocomplete=${spec.autocomplete ?? nothing}
          ?required=${spec.required}
          aria-describedby=${describedBy}
          aria-invalid=${spec.error ? "true" : nothing}
          .value=${spec.value ?? ""}
          @input=${withValue(spec.onInput)}
          @change=${withValue(spec.onChange)}
        />${spec.suggestions && html`<datalist id="${id}-list">${pairs(spec.suggestions).map(([value, label]) => html`<option value=${value}>${label}</option>`)}</datalist>`}`,
  );

/** @param {FieldSpec & { value?: string, rows?: number, spellcheck?: boolean }} spec */
export const textField = (spec) =>
  field(
    spec,
    (id, describedBy) =>
      html`<textarea
        id=${id}
        name=${spec.name ?? nothing}
        rows=${spec.rows ?? 4}
        spellcheck=${spec.spellcheck ?? nothing}
        ?required=${spec.required}
        aria-describedby=${describedBy}
        .value=${spec.value ?? ""}
      ></textarea>`,
  );

/**
 * A menu's options. The first stands for a `value` that is not offered.
 * @param {Choices} choices @param {string | null} [value]
 * @param {boolean} [isHeld] Whether a redraw undoes a choice that did not become `value`.
 */
export function optionList(choices, value, isHeld = true) {
  const options = pairs(choices);
  const chosen = (options.find(([one]) => one === value) ?? options[0])?.[0];
  return options.map(([one, label]) => {
    const selected = one === chosen;
    return html`<option value=${one} ?selected=${selected} .selected=${isHeld ? live(selected) : selected}>
      ${label}
    </option>`;
  });
}

/**
 * Without `onChange`, `value` is only the first choice.
 * @param {FieldSpec & { options: Choices, value?: string | null, onChange?: Listener }} spec
 */
export const selectField = (spec) =>
  field(
    spec,
    (id, describedBy) =>
      html`<select
        id=${id}
        name=${spec.name ?? nothing}
        ?required=${spec.required}
        aria-describedby=${describedBy}
        aria-invalid=${spec.error ? "true" : nothing}
        @change=${withValue(spec.onChange)}
      >
        ${optionList(spec.options, spec.value, Boolean(spec.onChange))}
      </select>`,
  );

/** @param {Page} page @param {ChoiceSpec} spec */
function binding(page, { key, options, fallback = pairs(options)[0]?.[0], clears = [] }) {
  return {
    value: page.get(key) ?? fallback,
    /** @param {string} value */
    onChange: (value) =>
      page.set({
        ...Object.fromEntries(clears.map((name) => [name, null])),
        [key]: value === fallback ? null : value,
      }),
  };
}

/** @param {Page} page @param {ChoiceSpec} spec */
export const selectControl = (page, spec) => selectField({ ...spec, ...binding(page, spec) });

/** A few choices, all in sight. @param {Page} page @param {ChoiceSpec} spec */
export function choiceControl(page, spec) {
  const { value: chosen, onChange } = binding(page, spec);
  /** @param {string} name */
  const radios = (name) =>
    pairs(spec.options).map(
      ([value, text]) =>
        html`<label
          ><input
            type="radio"
            name=${name}
            value=${value}
            .checked=${live(value === chosen)}
            @change=${withValue(onChange)}
          />${text}</label
        >`,
    );
  return html`<fieldset>
    <legend>${spec.label}</legend>
    <div class="segments">${withId(radios)}</div>
  </fieldset>`;
}

/**
 * @param {Page} page
 * @param {InputSpec & { key: string, fallback?: string | number, check?: (text: string) => string }} spec
 *   `check` says what is wrong with typed text, or nothing.
 */
export const inputControl = (page, { key, fallback = "", check, ...spec }) =>
  inputField({
    ...spec,
    value: page.get(key) ?? fallback,
    onChange(text, input) {
      input.setCustomValidity((text && check?.(text)) || "");
      if (input.reportValidity()) page.set({ [key]: text === String(fallback) ? null : text.trim() });
    },
  });

/** @param {{ label: unknown, checked: boolean, onChange: (checked: boolean) => unknown }} spec */
export const checkField = ({ label, checked, onChange }) =>
  html`<label class="check"
    ><input
      type="checkbox"
      .checked=${live(checked)}
      @change=${withValue((_, box) => onChange(box.checked))}
    />${label}</label
  >`;

/** The key is "true" when ticked, and absent otherwise. @param {Page} page @param {{ key: string, label: string }} spec */
export const checkControl = (page, { key, label }) =>
  checkField({
    label,
    checked: page.get(key) === "true",
    onChange: (checked) => page.set({ [key]: checked }),
  });
