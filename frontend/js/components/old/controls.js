/** Labelled controls, each bound to one key of the URL. A value equal to `fallback` is left out of it. */

import { element, find, html, uniqueId } from "../../lib/html.js";

/**
 * @typedef {import("../../lib/page.js").Page} Page
 * @typedef {Record<string, string> | string[][]} Choices Labels by value, or pairs of the two.
 * @typedef {{ key: string, label: string, options: Choices, fallback?: string, clears?: string[] }} ChoiceSpec
 *   `clears` names the keys that a new choice makes meaningless.
 */

/** @param {Choices} choices */
const pairs = (choices) => (Array.isArray(choices) ? choices : Object.entries(choices));

/** @param {Choices} choices @param {unknown} [selected] */
export function optionList(choices, selected) {
  return pairs(choices).map(
    ([value, label]) => html`<option value=${value} selected=${value === selected}>${label}</option>`,
  );
}

/** @param {string} label @param {HTMLElement} control @param {string} [help] */
export function field(label, control, help) {
  control.id = uniqueId();
  if (help) control.setAttribute("aria-describedby", `${control.id}-help`);
  return element`<div class="field">
    <label for=${control.id}>${label}</label>${control}${help && html`<small id="${control.id}-help">${help}</small>`}
  </div>`;
}

/** @param {Page} page @param {ChoiceSpec} spec */
function binding(page, { key, options, fallback = pairs(options)[0]?.[0], clears = [] }) {
  return {
    read: () => page.get(key) ?? fallback,
    /** @param {string} value */
    write: (value) =>
      page.set({
        ...Object.fromEntries(clears.map((name) => [name, null])),
        [key]: value === fallback ? null : value,
      }),
  };
}

/** @param {Page} page @param {ChoiceSpec} spec */
export function selectControl(page, spec) {
  const { key, label, options } = spec;
  const { read, write } = binding(page, spec);
  const select = find(
    html`<select>
      ${optionList(options)}
    </select>`,
    "select",
    HTMLSelectElement,
  );
  select.onchange = () => write(select.value);
  page.watch(
    [key],
    () =>
      (select.selectedIndex = Math.max(
        0,
        pairs(options).findIndex(([value]) => value === read()),
      )),
  );
  return field(label, select);
}

/** A few choices, all in sight. @param {Page} page @param {ChoiceSpec} spec */
export function choiceControl(page, spec) {
  const { key, label, options } = spec;
  const { read, write } = binding(page, spec);
  const name = uniqueId();
  const choices = pairs(options).map(([value, text]) => {
    const choose = () => write(value);
    return html`<label><input type="radio" name=${name} value=${value} onchange=${choose} />${text}</label>`;
  });
  const group = element`<fieldset><legend>${label}</legend><div class="segments">${choices}</div></fieldset>`;
  page.watch([key], () => {
    for (const radio of group.querySelectorAll("input")) radio.checked = radio.value === read();
  });
  return group;
}

/**
 * @param {Page} page
 * @param {{ key: string, label: string, type?: string, fallback?: string | number, placeholder?: string,
 *   min?: number, max?: number, step?: number | "any", size?: number, check?: (text: string) => string }} spec
 *   `check` says what is wrong with typed text, or nothing.
 */
export function inputControl(
  page,
  { key, label, type = "text", fallback = "", placeholder, min, max, step, size, check },
) {
  const markup = html`<input
    type=${type}
    placeholder=${placeholder}
    min=${min}
    max=${max}
    size=${size}
    step=${step ?? (type === "number" && "any")}
  />`;
  const input = find(markup, "input", HTMLInputElement);
  input.onchange = () => {
    input.setCustomValidity((input.value && check?.(input.value)) || "");
    if (input.reportValidity())
      page.set({ [key]: input.value === String(fallback) ? null : input.value.trim() });
  };
  page.watch([key], () => (input.value = page.get(key) ?? String(fallback)));
  return field(label, input);
}

/** The key is "true" when ticked, and absent otherwise. @param {Page} page @param {{ key: string, label: string }} spec */
export function checkControl(page, { key, label }) {
  const control = element`<label class="check"><input type="checkbox" />${label}</label>`;
  const box = find(control, "input", HTMLInputElement);
  box.onchange = () => page.set({ [key]: box.checked });
  page.watch([key], () => (box.checked = page.get(key) === "true"));
  return control;
}
