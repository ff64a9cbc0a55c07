/** The field paper's check that the equation has a solution: trimmed bounds of a and b, and K1 and K2. */

import { chart } from "../components/chart.js";
import { inputControl } from "../components/controls.js";
import { panel } from "../components/states.js";
import { table } from "../components/table.js";
import { api } from "../lib/api.js";
import { number, units } from "../lib/format.js";
import { html } from "../lib/lit.js";
import { exportButton } from "./maps/export.js";
import { getPair } from "./model/coefficients.js";

const KEYS = ["trim", "block", "separation"];

/** @param {import("../lib/api.js").Schemas["Existence"]} check */
function summary(check) {
  const { a_low, a_up, b_low, b_up, K1, K2 } = check;
  const verdict =
    K1 == null || K2 == null
      ? html`<p class="note warn">
          This job has no estimate of the diffusion, so nothing can be said. Run it with a longer window.
        </p>`
      : html`<p class="note">
          Both conditions hold with any K of at least <strong>${number(Math.max(K1, K2), 4)}</strong>, for the
          trimmed coefficients and for states at least ${number(check.separation)} apart.
        </p>`;
  return html`<div class="columns">
      <section class="card">
        <h2>Trimmed bounds</h2>
        ${table({
          label: "Trimmed bounds",
          columns: ["Coefficient", "Lower", "Upper", "Units"],
          rows: [
            ["Drift a", a_low, a_up, units(check.units.drift_upper)],
            ["Diffusion b", b_low, b_up, units(check.units.diffusion_upper)],
          ],
        })}
      </section>
      <section class="card">
        <h2>Constants</h2>
        ${table({
          label: "Constants",
          columns: ["Constant", "Condition", "Value"],
          rows: [
            ["K1", "|a(x) − a(y)| + |b(x) − b(y)| ≤ K |x − y|", K1],
            ["K2", "a(x)² + b(x)² ≤ K (1 + x²)", K2],
          ],
        })}
      </section>
    </div>
    ${verdict}`;
}

/** @param {import("../lib/page.js").ResultPage} page */
export default function show(page) {
  const query = () => Object.fromEntries(KEYS.map((key) => [key, page.number(key)]));
  const loaded = page.load(KEYS, (signal) =>
    Promise.all([
      api.get("/jobs/{job_id}/existence", { path: { job_id: page.job.id }, query: query(), signal }),
      getPair(page.job, "existence", query(), signal),
    ]),
  );
  return () =>
    html`<p class="muted">
        The equation has one solution if its coefficients change and grow no faster than some constant K
        allows. As in section 2 of the field paper, outliers are trimmed from each block of steps, and the
        widest bounds give K1 = (range of a + range of b) ÷ separation and K2 = largest a² + largest b².
      </p>
      <div class="toolbar">
        ${inputControl(page, { key: "trim", label: "Share trimmed on each side", type: "number", fallback: 0.03, min: 0, max: 0.49 })}
        ${inputControl(page, { key: "block", label: "Steps in a block", type: "number", fallback: 1000, min: 1, step: 1 })}
        ${inputControl(page, { key: "separation", label: "Least separation of states", type: "number", fallback: 0.1, min: 0 })}
        ${exportButton(page, () => [{ label: "The existence check", table: "existence", query: query() }])}
      </div>
      ${panel(
        loaded,
        ([check, figures]) =>
          html`${summary(check)}
            <div class="columns">${figures.map((figure) => chart(figure))}</div>`,
      )}`;
}
