/** The options that say how files are read, in groups. Labels and help come from the server's schema. */

import { schemaForm } from "../../components/old/schema-form.js";
import { api, Problem } from "../../lib/api.js";
import { element, html, uniqueId } from "../../lib/html.js";

/**
 * @typedef {Record<string, any>} Options
 * @typedef {import("../../components/old/schema-form.js").Schema} Schema
 * @typedef {{ element: HTMLElement, values(): Options, showError(failure: unknown): void }} Form
 */

const PREPARING = ["variables", "region", "start", "end", "step", "how", "transform"];
const TABLES = ["sheet", "header_line", "separator", "decimal", "missing", "time_column", "time_kind"];
TABLES.push("date_order", "date_format", "time_step", "time_unit", "repeats", "encoding");

/** @type {Record<string, Record<string, string>>} */
const SUGGESTIONS = {
  step: {
    auto: "Daily means of sub-daily heat fluxes",
    native: "As in the files",
    "1D": "Daily",
    "1W": "Weekly",
    "1MS": "Monthly",
    "1YS": "Yearly",
  },
  region: { "north-atlantic": "0 to 80°N, 90°W to 0" },
  missing: { none: "No number means a missing value" },
};
const TRANSFORMS = {
  log: "Logarithm",
  log_return: "Log return",
  anomaly: "Anomaly from the seasonal cycle",
  detrend: "Remove the linear trend",
};

/** @type {Schema | undefined} */
let known;

export const optionSchema = async () => (known ??= await api.get("/import-options"));

/** Plain fields for the options with these names. @param {Schema} schema @param {string[]} names @param {Options} values */
export function fieldsFor(schema, names, values) {
  const present = names.filter((name) => name in schema.properties);
  const properties = Object.fromEntries(present.map((name) => [name, schema.properties[name]]));
  const shown = { ...values, ...(values.missing?.length === 0 && { missing: "none" }) };
  const form = schemaForm({ ...schema, properties }, { values: shown });
  for (const input of form.element.querySelectorAll("input")) {
    if (!(input.name in SUGGESTIONS)) continue;
    const choices = Object.entries(SUGGESTIONS[input.name]);
    const list = element`<datalist id=${uniqueId()}>${choices.map(([value, label]) => html`<option value=${value}>${label}</option>`)}</datalist>`;
    input.setAttribute("list", list.id);
    input.after(list);
  }
  return form;
}

/** @param {string} legend @param {[string, string][]} choices @param {string[]} ticked */
function tickBoxes(legend, choices, ticked) {
  const boxes = choices.map(
    ([value, label]) =>
      element`<label class="check"><input type="checkbox" value=${value} checked=${ticked.includes(value)} />${label}</label>`,
  );
  const root = element`<fieldset><legend>${legend}</legend><div class="tick-boxes">${boxes}</div></fieldset>`;
  const values = () =>
    [...root.querySelectorAll("input")].filter((box) => box.checked).map((box) => box.value);
  return { root, values };
}

/**
 * Every option. `variables` are the ones to tick, when the files' own are known.
 * @param {Schema} schema
 * @param {Options} values
 * @param {{ variables?: string[], isGrid?: boolean | null, omit?: string[] }} [known]
 * @returns {Form}
 */
export function optionsForm(schema, values, { variables = [], isGrid = null, omit = [] } = {}) {
  const hidden = [
    ...omit,
    "transform",
    variables.length ? "variables" : "",
    isGrid === false ? "region" : "",
  ];
  const others = Object.keys(schema.properties).filter((name) => ![...PREPARING, ...TABLES].includes(name));
  const groups = [PREPARING, others, TABLES].map((all) => {
    const names = all.filter((name) => !hidden.includes(name));
    return { names, form: fieldsFor(schema, names, values) };
  });
  const [preparing, grids, tables] = groups.map(({ form }) => form);
  const chosen = tickBoxes(
    "Variables",
    variables.map((name) => [name, name]),
    variables,
  );
  const transforms = tickBoxes(
    "Transform, in this order",
    Object.entries(TRANSFORMS),
    values.transform ?? [],
  );

  return {
    element: element`<div class="stack">
      ${variables.length > 1 && chosen.root}${preparing.element}${!omit.includes("transform") && transforms.root}
      <details hidden=${isGrid === false && !others.some((name) => name in values)}><summary>Heat fluxes and grids</summary>${grids.element}</details>
      <details hidden=${isGrid === true}><summary>Tables</summary>${tables.element}</details>
    </div>`,
    values() {
      const kept = chosen.values();
      const transform = transforms.values();
      return {
        ...(kept.length < variables.length && { variables: kept }),
        ...(transform.length > 0 && { transform }),
        ...Object.assign({}, ...groups.map(({ form }) => form.values())),
      };
    },
    showError(failure) {
      const path = failure instanceof Problem ? (failure.field?.split(".") ?? []) : [];
      const group = groups.find(({ names }) => names.some((name) => path.includes(name)));
      (group?.form ?? preparing).showError(failure);
    },
  };
}
