/** lit-html, and the one loop that draws with it. Values reach the page as text, never as markup. */

import { Directive, directive } from "/vendor/lit-html/directive.js";
import { render } from "/vendor/lit-html/lit-html.js";
import { uniqueId } from "./dom.js";

export { guard } from "/vendor/lit-html/directives/guard.js";
export { keyed } from "/vendor/lit-html/directives/keyed.js";
export { live } from "/vendor/lit-html/directives/live.js";
export { ref } from "/vendor/lit-html/directives/ref.js";
export { repeat } from "/vendor/lit-html/directives/repeat.js";
export { html, nothing, render } from "/vendor/lit-html/lit-html.js";

/** @type {Map<HTMLElement, () => unknown>} */
const mounted = new Map();
let scheduled = false;

/** Draw everything again, once, as soon as the running code ends. Call it after changing state. */
export function redraw() {
  if (scheduled) return;
  scheduled = true;
  queueMicrotask(() => {
    scheduled = false;
    for (const [container, view] of mounted) render(view(), container);
  });
}

/**
 * Draw `view` in `container` now and at each `redraw`, until `signal` is aborted.
 * @param {HTMLElement} container @param {() => unknown} view @param {AbortSignal} [signal]
 */
export function mount(container, view, signal) {
  const part = render(view(), container);
  mounted.set(container, view);
  signal?.addEventListener("abort", () => {
    mounted.delete(container);
    part.setConnected(false);
  });
}

/** `withId((id) => template)` gives a template an identifier that is unique, and the same at each redraw. */
export const withId = directive(
  class extends Directive {
    id = uniqueId();

    /** @param {(id: string) => unknown} template */
    render(template) {
      return template(this.id);
    }
  },
);
