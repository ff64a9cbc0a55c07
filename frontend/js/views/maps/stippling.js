/** Dots on the cells where an average, a trend or a difference is more than chance. */

import { checkControl } from "../../components/old/controls.js";
import { element } from "../../lib/html.js";

/**
 * @param {import("./field-page.js").FieldPage} page
 * @param {ReturnType<typeof import("./frames.js").frameStore>} frames
 */
export function stippling(page, frames) {
  const control = checkControl(page, { key: "stipple", label: "Stipple significant cells" });
  const note = element`<small></small>`;
  return {
    control,
    note,
    /** @param {import("./period.js").MapQuery} query */
    async load(query) {
      control.hidden = query.time !== undefined;
      const dots =
        !control.hidden && page.get("stipple") ? await frames.significance(page.job.id, query) : null;
      note.textContent = dots?.note ?? "";
      return dots;
    },
  };
}
