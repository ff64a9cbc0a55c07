import { number } from "../lib/format.js";
import { html, nothing, repeat } from "../lib/lit.js";

/** @param {unknown} value */
const shown = (value) =>
  typeof value === "number" ? number(value) : value === false ? nothing : (value ?? "–");

/**
 * Cells are text, templates or numbers. A column of numbers is rounded and set to the right.
 * @param {{ label: string, columns: unknown[], rows: unknown[][], keys?: string[] }} spec
 *   `keys` names the rows of a list that changes, so that the keyboard's focus moves with its row.
 */
export function table({ label, columns, rows, keys }) {
  const classes = columns.map((_, index) =>
    rows.some((row) => typeof row[index] === "number") ? "numeric" : nothing,
  );
  const head = columns.map((name, index) => html`<th scope="col" class=${classes[index]}>${name}</th>`);
  const body = repeat(
    rows,
    (_, index) => keys?.[index] ?? index,
    (row) =>
      html`<tr>
        ${row.map((value, index) => html`<td class=${classes[index]}>${shown(value)}</td>`)}
      </tr>`,
  );
  return html`<div class="table-scroll" tabindex="0" role="group" aria-label=${label}>
    <table>
      <thead>
        <tr>
          ${head}
        </tr>
      </thead>
      <tbody>
        ${body}
      </tbody>
    </table>
  </div>`;
}

/** Labelled values in a row. Those that are null are left out. @param {Record<string, unknown>} values */
export function facts(values) {
  const items = Object.entries(values)
    .filter(([, value]) => value != null)
    .map(
      ([label, value]) =>
        html`<div>
          <dt>${label}</dt>
          <dd>${shown(value)}</dd>
        </div>`,
    );
  return html`<dl class="facts">${items}</dl>`;
}
