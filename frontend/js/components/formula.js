import { html } from "../lib/lit.js";
import { copy } from "./states.js";

/**
 * Equations as text, with their notes and a button that copies their LaTeX.
 * @param {string} title @param {import("../lib/api.js").Schemas["Equations"]} equations
 */
export function formula(title, { text, latex, notes }) {
  const lines = text.split("\n").slice(0, -notes.length).join("\n");
  const copyLatex = () => copy(latex, "Copied the LaTeX.");
  return html`<div class="page-head">
      <h3>${title}</h3>
      <button type="button" class="quiet small" @click=${copyLatex}>Copy LaTeX</button>
    </div>
    <pre>${lines}</pre>
    <p class="muted">${notes.join(" ")}</p>`;
}
