/** The choice of further variables, for a method that fits several together. */

import { checkField } from "../../components/controls.js";
import { html, redraw } from "../../lib/lit.js";

/** @typedef {import("../../lib/api.js").Schemas["Dataset"]} Dataset */

/** @param {{ schema: Record<string, any> }} method */
export const takesSeveral = ({ schema }) => "variables" in Object(schema.properties);

/** All, but for a total whose two parts are there. @param {string[]} names */
const usual = (names) =>
  names.filter((name) => name !== "total" || !(names.includes("latent") && names.includes("sensible")));

/**
 * @param {() => Dataset} dataset @param {() => string} first The variable that is always in.
 * @param {string[]} [earlier] Those of a job whose parameters are being changed.
 */
export function variableChoice(dataset, first, earlier) {
  /** @type {Map<string, string[] | undefined>} What is ticked, by dataset. */
  const ticked = new Map([[dataset().id, earlier]]);
  const all = () => dataset().variables.map(({ name }) => name);
  const chosen = () => ticked.get(dataset().id) ?? usual(all());
  const others = () => all().filter((name) => name !== first());
  /** @param {string[]} names */
  function tick(names) {
    ticked.set(dataset().id, names);
    redraw();
  }
  /** @param {string} name */
  function box(name) {
    const checked = chosen().includes(name);
    const toggled = checked ? chosen().filter((each) => each !== name) : [...chosen(), name];
    return checkField({ label: name, checked, onChange: () => tick(toggled) });
  }
  const shortcuts = html`<button type="button" class="quiet small" @click=${() => tick(all())}>All</button>
    <button type="button" class="quiet small" @click=${() => tick([])}>None</button>`;
  return {
    names: () => [first(), ...others().filter((name) => chosen().includes(name))],
    /** @param {{ schema: Record<string, any> }} method */
    template: ({ schema }) =>
      html`<fieldset name="variables" aria-describedby="variables-help">
        <legend>Together with</legend>
        <div class="row">
          ${others().length ? [others().map(box), shortcuts] : "The dataset has no other variable."}
        </div>
        <small id="variables-help">${schema.properties.variables.description}</small>
      </fieldset>`,
  };
}
