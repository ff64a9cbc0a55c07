/** The options that say how files are read, in groups. Labels and help come from the server's schema. */

import { checkField } from "../../components/controls.js";
import { schemaForm } from "../../components/schema-form.js";
import { api } from "../../lib/api.js";
import { html, nothing } from "../../lib/lit.js";

/**
 * @typedef {Record<string, any>} Options
 * @typedef {import("../../components/schema-form.js").Schema} Schema
 */

const PREPARING = ["variables", "region", "start", "end", "step", "how", "stamps", "regrid", "missing"];
const TABLES = ["sheet", "header_line", "separator", "decimal", "time_column", "time_kind"];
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
const MOST_GRIDS = 100;
const TRANSFORMS = {
  log: "Logarithm",
  log_return: "Log return",
  anomaly: "Anomaly from the seasonal cycle",
  detrend: "Remove the linear trend",
};

/** @type {Schema | undefined} */
let known;

/** The ids of the datasets whose grids can be taken, by what the form calls them. @type {Record<string, string>} */
let grids = {};

/** It also looks up the grids that there are now. */
export async function optionSchema() {
  const [schema, { items }] = await Promise.all([
    known ?? api.get("/import-options"),
    api.get("/datasets", { query: { status: ["ready"], limit: MOST_GRIDS } }),
  ]);
  const gridded = items.filter(({ is_grid }) => is_grid);
  grids = Object.fromEntries(
    gridded.map(({ id, name, sizes }) => [`${gridName({ name })} (${sizes.lat} × ${sizes.lon})`, id]),
  );
  return (known = schema);
}

/** @param {{ name?: string | null }} grid */
const gridName = ({ name }) => (name ? `Grid of ${name}` : "The grid that was given");

/** Plain fields for the options with these names. @param {Schema} schema @param {string[]} names @param {Options} values */
export function fieldsFor(schema, names, values) {
  const present = names.filter((name) => name in schema.properties);
  const properties = Object.fromEntries(present.map((name) => [name, schema.properties[name]]));
  const own = values.regrid?.lat ? gridName(values.regrid) : undefined;
  /** @type {Options} */
  const named = { ...grids, ...(own && { [own]: values.regrid }) };
  const shown = {
    ...values,
    ...(values.missing?.length === 0 && { missing: "none" }),
    ...(own && { regrid: own }),
  };
  const regrid = [["1", "One degree"], ...Object.keys(named).map((name) => [name, ""])];
  const form = schemaForm(
    { ...schema, properties },
    { values: shown, suggestions: { ...SUGGESTIONS, regrid } },
  );
  return {
    ...form,
    /** @returns {Options} */
    values() {
      const given = form.values();
      return Object.hasOwn(named, given.regrid) ? { ...given, regrid: named[given.regrid] } : given;
    },
  };
}

/** @param {string} legend @param {Record<string, string> | string[]} choices Labels by value, or values. @param {string[]} initial */
function tickBoxes(legend, choices, initial) {
  const pairs = Array.isArray(choices) ? choices.map((value) => [value, value]) : Object.entries(choices);
  const ticked = new Set(initial);
  const box = (/** @type {string[]} */ [value, label]) =>
    checkField({
      label,
      checked: ticked.has(value),
      onChange: (on) => (on ? ticked.add(value) : ticked.delete(value)),
    });
  return {
    template: () =>
      html`<fieldset>
        <legend>${legend}</legend>
        <div class="tick-boxes">${pairs.map(box)}</div>
      </fieldset>`,
    values: () => pairs.map(([value]) => value).filter((value) => ticked.has(value)),
  };
}

/**
 * Every option. `variables` are the ones to tick, when the files' own are known.
 * @param {Schema} schema
 * @param {Options} values
 * @param {{ variables?: string[], isGrid?: boolean | null, omit?: string[] }} [known]
 */
export function optionsForm(schema, values, { variables = [], isGrid = null, omit = [] } = {}) {
  const hidden = [
    ...omit,
    variables.length ? "variables" : "",
    ...(isGrid === false ? ["region", "regrid"].filter((name) => !(name in values)) : []),
  ];
  const others = Object.keys(schema.properties).filter(
    (name) => ![...PREPARING, ...TABLES, "transform"].includes(name),
  );
  const forms = [PREPARING, others, TABLES].map((names) =>
    fieldsFor(
      schema,
      names.filter((name) => !hidden.includes(name)),
      values,
    ),
  );
  const [preparing, grids, tables] = forms;
  const showGrids = isGrid !== false || others.some((name) => name in values);
  const showTables = isGrid !== true || TABLES.some((name) => name in values);
  const chosen = tickBoxes("Variables", variables, variables);
  const ticked = omit.includes("transform") ? [] : (values.transform ?? []);
  const transforms = tickBoxes("Transform, in this order", TRANSFORMS, ticked);

  return {
    /** The groups that are shown. */
    forms: [preparing, ...(showGrids ? [grids] : []), ...(showTables ? [tables] : [])],
    template: () =>
      html`<div class="stack">
        ${variables.length > 1 ? chosen.template() : nothing}${preparing.template()}
        ${omit.includes("transform") ? nothing : transforms.template()}
        <details ?hidden=${!showGrids}>
          <summary>Heat fluxes and grids</summary>
          ${grids.template()}
        </details>
        <details ?hidden=${!showTables}>
          <summary>Tables</summary>
          ${tables.template()}
        </details>
      </div>`,
    /** @returns {Options} */
    values() {
      const kept = chosen.values();
      const transform = transforms.values();
      return {
        ...(kept.length < variables.length && { variables: kept }),
        ...(transform.length > 0 && { transform }),
        ...Object.assign({}, ...forms.map((form) => form.values())),
      };
    },
  };
}
