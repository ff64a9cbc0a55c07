/** Saving the map's playback, from the step that is shown. */

import { inputField } from "../../components/controls.js";
import { closeButton, openDialog } from "../../components/dialog.js";
import { submission } from "../../components/form.js";
import { saveAnimation } from "../../components/map/animation.js";
import { html, nothing, redraw } from "../../lib/lit.js";

const [USUAL_FRAMES, MOST_FRAMES] = [60, 1000];

/**
 * @param {import("../../components/map.js").FieldMap} map
 * @param {number} left How many steps there are from the one shown on.
 * @param {(ahead: number) => Promise<Partial<import("../../components/map.js").Frame>>} load
 */
export function askForAnimation(map, left, load) {
  let [done, wanted] = [0, 0];
  const most = Math.min(left, MOST_FRAMES);
  async function* frames() {
    const { frame } = map;
    for (done = 0; done < wanted; done++, redraw()) {
      if (!dialog.open) throw new DOMException("The dialog was closed.", "AbortError");
      yield { ...frame, ...(await load(done)) };
    }
  }
  const sending = submission(async ({ count, speed }) => {
    wanted = +count;
    await saveAnimation(map, frames(), +speed);
    dialog.close();
  });
  const whole = { type: "number", min: 1, required: true };
  const dialog = openDialog(
    "Save an animation",
    () =>
      html`<form class="stack" @submit=${sending.submit}>
        <p class="muted">A GIF of the map as it looks now, from ${map.frame.subtitle} on.</p>
        <div class="toolbar">
          ${inputField({ ...whole, name: "count", label: "Frames", max: most, value: Math.min(most, USUAL_FRAMES) })}
          ${inputField({ ...whole, name: "speed", label: "Frames a second", max: 50, value: 5 })}
        </div>
        ${wanted ? html`<progress aria-label="Frames drawn" max=${wanted} value=${done}></progress>` : nothing}
        ${sending.note()}
        <div class="actions">${closeButton("Cancel")}<button class="primary">Save</button></div>
      </form>`,
  );
}
