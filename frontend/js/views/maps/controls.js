/** The choices that the map views of any result share: the quantity, its options and the colour limits. */

import { checkControl, choiceControl, inputControl, selectControl } from "../../components/controls.js";
import { PROJECTIONS } from "../../components/map/projection.js";
import { COLOUR_MAPS } from "../../lib/colours.js";
import { number, sentence, withUnits } from "../../lib/format.js";
import { html, nothing } from "../../lib/lit.js";
import { tableNamed, word } from "../../lib/result.js";

/**
 * @typedef {import("../../lib/result.js").ResultPage} ResultPage
 * @typedef {import("../../lib/router.js").Params} Params
 */

/** The keys of typed colour limits, which suit one quantity and period only. */
export const LIMIT_KEYS = ["min", "max", "spread"];
const COEFFICIENTS = ["drift", "diffusion", "value"];

/** The URL's keys that `quantity` reads. @param {ResultPage} page */
export const quantityKeys = (page) => [word(page, "quantity"), ...Object.keys(page.result.options)];

/** The chosen quantity's description. @param {ResultPage} page */
export function chosenQuantity(page) {
  const { quantities } = page.result;
  return quantities.find(({ name }) => name === page.get(word(page, "quantity"))) ?? quantities[0];
}

/** Some options' values, as query parameters. @param {ResultPage} page @param {string[]} names @returns {Params} */
export const optionValues = (page, names = Object.keys(page.result.options)) =>
  Object.fromEntries(
    names.map((name) => {
      const { type, suggested } = page.result.options[name];
      const value =
        type === "boolean"
          ? page.get(name) === "true" || null
          : type === "string"
            ? page.get(name)
            : page.number(name);
      return [name, value ?? suggested];
    }),
  );

/** The chosen quantity and its options, as query parameters. @param {ResultPage} page @returns {Params} */
export function quantity(page) {
  const chosen = chosenQuantity(page);
  return chosen ? { [word(page, "quantity")]: chosen.name, ...optionValues(page, chosen.options) } : {};
}

/** @param {ResultPage} page @param {string} key */
function optionControl(page, key) {
  const { label, type, units, suggested } = page.result.options[key];
  if (type === "boolean") return checkControl(page, { key, label });
  const input = {
    type: type === "string" ? "text" : "number",
    fallback: suggested ?? "",
    placeholder: "Auto",
  };
  return inputControl(page, { key, label: withUnits(label, units), ...input });
}

/** A menu, or drift, diffusion and the data all in sight with the rest in a menu. @param {ResultPage} page */
function picker(page) {
  const { quantities } = page.result;
  const all = quantities.map(({ name, label }) => [name, label]);
  const others = all.filter(([name]) => !COEFFICIENTS.includes(name));
  const shared = { key: word(page, "quantity"), label: "Show", fallback: all[0][0], clears: LIMIT_KEYS };
  if (all.length - others.length < COEFFICIENTS.length)
    return selectControl(page, { ...shared, options: all });
  const isFlux = quantities.some(({ name, units }) => name === "value" && units.startsWith("W m"));
  const options = COEFFICIENTS.map((name) => [name, sentence(name === "value" && isFlux ? "flux" : name)]);
  const rest = { ...shared, label: "Other quantity", options: [[shared.fallback, "Choose…"], ...others] };
  return html`${choiceControl(page, { ...shared, options })}${others.length ? selectControl(page, rest) : nothing}`;
}

/** @param {ResultPage} page @param {string[]} names Those of them that are the result's options get a control. */
export const optionControls = (page, names) =>
  Object.keys(page.result.options).map((key) => (names.includes(key) ? optionControl(page, key) : nothing));

/** @param {ResultPage} page @param {string[]} [also] Options to show whatever the quantity. */
export const quantityControls = (page, also = []) =>
  html`${picker(page)}${optionControls(page, [...chosenQuantity(page).options, ...also])}`;

/** The typed colour limits laid over the server's, unless they are out of order. @param {ResultPage} page @param {number[]} served */
export function colourLimits(page, served) {
  const typed = [page.number("min") ?? served[0], page.number("max") ?? served[1]];
  return typed[0] < typed[1] ? typed : served;
}

/** @param {ResultPage} page @param {number[]} [served] They show as placeholders. */
export function limitControls(page, served) {
  const error = served && colourLimits(page, served) === served ? "Must be above the first." : "";
  const [low, high] = served?.map((limit) => number(limit)) ?? [];
  return html`<div class="toolbar">
    ${inputControl(page, { key: "min", label: "Colour from", type: "number", placeholder: low })}
    ${inputControl(page, { key: "max", label: "Colour to", type: "number", placeholder: high, error })}
  </div>`;
}

/** The colour limits, and how the maps are drawn. @param {ResultPage} page @param {number[]} [served] */
export function styleControls(page, served) {
  const colours = Object.entries(COLOUR_MAPS).map(([name, { label }]) => [name, label]);
  return html`<details class="menu">
    <summary class="button">Map style</summary>
    <div class="card stack">
      ${selectControl(page, { key: "projection", label: "Projection", options: PROJECTIONS })}
      ${selectControl(page, { key: "colours", label: "Colours", options: colours })}
      ${limitControls(page, served)} ${checkControl(page, { key: "contours", label: "Contours" })}
    </div>
  </details>`;
}

/** @param {ResultPage} page */
export const dragControl = (page) =>
  choiceControl(page, {
    key: "drag",
    label: "Drag to",
    options: { zoom: "Zoom", pan: "Pan", box: "Average" },
  });

/** @param {ResultPage} page @param {boolean} isAverage One time of many has no stippling. */
export const stippleControl = (page, isAverage) =>
  (isAverage || !page.result.time.length) && tableNamed(page, "significance")
    ? checkControl(page, { key: "stipple", label: "Stipple significant cells" })
    : nothing;
