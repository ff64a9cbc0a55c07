/** Form fields that are read on submit, unlike the controls that are bound to the address. */

import { field, optionList } from "../../components/old/controls.js";
import { element } from "../../lib/html.js";

/**
 * @param {string} label @param {string} name
 * @param {{ value?: number | null, min?: number, max?: number, step?: number }} spec
 */
export function numberField(label, name, { value, min, max, step }) {
  return field(
    label,
    element`<input type="number" required name=${name} value=${value} min=${min} max=${max} step=${step ?? "any"} />`,
  );
}

/** @param {string} label @param {string} name @param {string[][]} choices @param {string} [chosen] */
export function selectField(label, name, choices, chosen) {
  return field(label, element`<select name=${name}>${optionList(choices, chosen)}</select>`);
}
