/** Form fields from a JSON schema: its titles are the labels, and its descriptions the help. */

import { Problem, send } from "../../lib/api.js";
import { sentence } from "../../lib/format.js";
import { element, html } from "../../lib/html.js";
import { field, optionList } from "./controls.js";
import { messageOf } from "../states.js";

/**
 * @typedef {Record<string, any>} Schema
 * @typedef {HTMLInputElement | HTMLSelectElement} Input
 */

/** @type {Schema | undefined} */
let components;

/** One of the API's own schemas. @param {string} name @returns {Promise<Schema>} */
export async function apiSchema(name) {
  components ??= (await (await send("/openapi.json")).json()).components.schemas;
  return { ...components?.[name], $defs: components };
}

/** The forms that a value may take, null apart. @param {Schema} schema @param {Schema} root @returns {Schema[]} */
function variants(schema, root) {
  if (schema.$ref) return variants(root.$defs[schema.$ref.split("/").pop()], root);
  if (schema.anyOf) return schema.anyOf.flatMap((/** @type {Schema} */ one) => variants(one, root));
  return schema.type === "null" ? [] : [schema];
}

/** @param {Schema} schema */
const isNumeric = (schema) => schema.type === "number" || schema.type === "integer";

/** Typed text as a value. What does not parse is sent as it is, for the server to explain. @param {string} text @param {Schema[]} forms @param {Schema} root @returns {unknown} */
function parse(text, forms, root) {
  const choice = forms.flatMap((form) => form.enum ?? []).find((value) => String(value) === text);
  if (choice !== undefined) return choice;
  if (forms.some(isNumeric) && Number.isFinite(+text)) return +text;
  if (forms.some((form) => form.type === "boolean") && /^(true|false)$/.test(text)) return text === "true";
  const list = forms.find((form) => form.type === "array");
  if (!list || (forms.length > 1 && !text.includes(","))) return text;
  const items = text.split(",").map((item) => item.trim());
  return items
    .filter(Boolean)
    .map((item, index) => parse(item, variants(list.prefixItems?.[index] ?? list.items ?? {}, root), root));
}

/** @param {Schema} property @param {Schema[]} forms @param {{ required: boolean, several: boolean }} use */
function control(property, forms, { required, several }) {
  const preset = property.default == null ? "" : [property.default].flat().join(", ");
  const blank = preset || (required ? "" : "Optional");
  if (forms.every((form) => form.enum || "const" in form || form.type === "boolean")) {
    const choices = forms.flatMap((form) => form.enum ?? ("const" in form ? [form.const] : [true, false]));
    /** @param {unknown} value */
    const label = (value) => (typeof value === "boolean" ? (value ? "Yes" : "No") : sentence(String(value)));
    const options = optionList(
      choices.map((value) => [String(value), label(value)]),
      preset,
    );
    return element`<select>${!preset && !required && html`<option value="">Default</option>`}${options}</select>`;
  }
  const [form] = forms;
  if (forms.length === 1 && isNumeric(form) && !several) {
    const step = form.type === "integer" ? 1 : "any";
    return element`<input type="number" step=${step} min=${form.minimum} max=${form.maximum} placeholder=${blank} />`;
  }
  const type = form.format === "password" ? "password" : "text";
  return element`<input type=${type} maxlength=${form.maxLength} placeholder=${blank} />`;
}

/**
 * `values()` holds only what the user gave, so defaults stay the server's. A field named in `several`
 * takes a list, separated by commas, and yields an array when it has more than one item.
 * @param {Schema} schema
 * @param {{ values?: Record<string, unknown>, omit?: string[], several?: string[] }} [options]
 */
export function schemaForm(schema, { values = {}, omit = [], several = [] } = {}) {
  /** @type {[string, Schema][]} */
  const properties = Object.entries(schema.properties ?? {});
  const entries = properties
    .filter(([name, property]) => !omit.includes(name) && !("const" in property))
    .map(([name, property]) => {
      const forms = variants(property, schema);
      const use = { required: Boolean(schema.required?.includes(name)), several: several.includes(name) };
      const input = /** @type {Input} */ (control(property, forms, use));
      Object.assign(input, { name, required: use.required });
      if (values[name] != null) input.value = [values[name]].flat().join(", ");
      const box = field(property.title ?? sentence(name), input, property.description);
      const error = box.appendChild(element`<small class="error" role="alert"></small>`);
      const accepted = use.several ? [...forms, { type: "array", items: property }] : forms;
      return { name, input, box, error, accepted, preset: String(property.default) };
    });
  const general = element`<p class="note bad" role="alert" hidden></p>`;
  const root = element`<div class="stack"><div class="fields">${entries.map(({ box }) => box)}</div>${general}</div>`;

  function clearErrors() {
    general.hidden = true;
    for (const { input, error } of entries) input.ariaInvalid = error.textContent = null;
  }
  root.addEventListener("input", clearErrors);

  return {
    element: root,
    /** @returns {Record<string, any>} */
    values() {
      const given = entries.filter(
        ({ input, preset }) =>
          input.value.trim() && !(input instanceof HTMLSelectElement && input.value === preset),
      );
      return Object.fromEntries(
        given.map(({ name, input, accepted }) => [name, parse(input.value.trim(), accepted, schema)]),
      );
    },
    /** Show a failure beside the field that it names, or else below them all. @param {unknown} failure */
    showError(failure) {
      clearErrors();
      const path = failure instanceof Problem ? (failure.field?.split(".") ?? []) : [];
      const entry = entries.find(({ name }) => path.includes(name));
      (entry?.error ?? general).textContent = messageOf(failure);
      general.hidden = Boolean(entry);
      if (!entry) return;
      entry.input.ariaInvalid = "true";
      entry.input.closest("details")?.setAttribute("open", "");
      entry.input.focus();
    },
  };
}
