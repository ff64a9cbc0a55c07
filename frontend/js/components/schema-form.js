/** Form fields from a JSON schema: its titles are the labels, and its descriptions the help. */

import { Problem } from "../lib/api.js";
import { reveal } from "../lib/dom.js";
import { sentence } from "../lib/format.js";
import { html, guard, keyed, nothing, redraw, ref } from "../lib/lit.js";
import { inputField, selectField } from "./controls.js";
import { messageOf } from "./states.js";

/**
 * @typedef {Record<string, any>} Schema
 * @typedef {ReturnType<typeof schemaForm>} Form
 */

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

/** A value as it is typed. @param {unknown} value */
const typed = (value) => (value == null ? "" : [value].flat().join(", "));

/** A menu's options, if the forms allow only a few values. @param {Schema[]} forms */
function choicesOf(forms) {
  if (!forms.every((form) => form.enum || "const" in form || form.type === "boolean")) return undefined;
  return forms
    .flatMap((form) => form.enum ?? ("const" in form ? [form.const] : [true, false]))
    .map((value) => [
      String(value),
      typeof value === "boolean" ? (value ? "Yes" : "No") : sentence(String(value)),
    ]);
}

/** @param {Schema[]} forms */
function inputAttributes([form, ...others]) {
  if (others.length || !isNumeric(form))
    return { type: form.format === "password" ? "password" : "text", maxlength: form.maxLength };
  return {
    type: "number",
    step: form.type === "integer" ? 1 : undefined,
    min: form.minimum,
    max: form.maximum,
  };
}

/**
 * Make it once, and call its `template()` at each redraw. `values()` holds only what the user gave, so
 * defaults stay the server's. A field named in `several` takes a list, separated by commas, and yields
 * an array when it has more than one item.
 * @param {Schema} schema
 * @param {{ values?: Record<string, unknown>, omit?: string[], several?: string[],
 *   suggestions?: Record<string, import("./controls.js").Choices> }} [options]
 */
export function schemaForm(schema, { values = {}, omit = [], several = [], suggestions = {} } = {}) {
  /** @type {[string, Schema][]} */
  const properties = Object.entries(schema.properties ?? {});
  const entries = properties
    .filter(([name, property]) => !omit.includes(name) && !("const" in property))
    .map(([name, property]) => {
      const forms = variants(property, schema);
      const required = Boolean(schema.required?.includes(name));
      const preset = typed(property.default);
      let options = choicesOf(forms);
      let text = typed(values[name]);
      if (options) {
        if (!preset && !required) options = [["", "Default"], ...options];
        if (!options.some(([value]) => value === text)) text = preset || options[0][0];
      }
      if (several.includes(name)) forms.push({ type: "array", items: property });
      const spec = { name, required, label: property.title ?? sentence(name), help: property.description };
      return { name, spec, forms, options, preset, text };
    });
  /** @type {{ message: string, name?: string } | undefined} */
  let failure;
  /** @type {Element | undefined} */
  let root;
  const keepRoot = (/** @type {Element | undefined} */ element) => (root = element);

  /** @param {unknown} error */
  const entryAtFault = (error) =>
    entries.find(({ name }) => error instanceof Problem && error.field?.split(".").includes(name));

  /** @param {(typeof entries)[0]} entry */
  function control(entry) {
    const { name, spec, forms, options, preset, text } = entry;
    /** @param {string} value */
    function edit(value) {
      entry.text = value;
      failure = undefined;
      redraw();
    }
    const shown = { ...spec, error: failure?.name === name ? failure.message : undefined };
    if (options) return selectField({ ...shown, options, value: text, onChange: edit });
    const placeholder = preset || (spec.required ? "" : "Optional");
    // A number box reports half-typed text as empty, so what is typed is never written back.
    return inputField({
      ...shown,
      ...inputAttributes(forms),
      value: guard([], () => text),
      placeholder,
      suggestions: suggestions[name],
      onInput: edit,
    });
  }

  return {
    template: () =>
      keyed(
        entries,
        html`<div class="stack" ${ref(keepRoot)}>
          <div class="fields">${entries.map(control)}</div>
          ${failure && !failure.name ? html`<p class="note bad" role="alert">${failure.message}</p>` : nothing}
        </div>`,
      ),
    /** @returns {Record<string, any>} */
    values() {
      const given = entries.filter(
        ({ text, options, preset }) => text.trim() && !(options && text === preset),
      );
      return Object.fromEntries(
        given.map(({ name, text, forms }) => [name, parse(text.trim(), forms, schema)]),
      );
    },
    /** Whether a failure names one of its fields. @param {unknown} error */
    owns: (error) => Boolean(entryAtFault(error)),
    /** Show a failure beside the field that it names, or else below them all. @param {unknown} error */
    showError(error) {
      const name = entryAtFault(error)?.name;
      failure = { message: messageOf(error), name };
      redraw();
      const input = name && root?.querySelector(`[name="${name}"]`);
      if (input instanceof HTMLElement) reveal(input);
    },
  };
}

/** Show a failure in the form that has the field at fault, or else throw it on. @param {Form[]} forms @param {unknown} error */
export function blame(forms, error) {
  const form = forms.find((one) => one.owns(error));
  if (!form) throw error;
  form.showError(error);
}
