import { html, nothing, redraw } from "../lib/lit.js";
import { attempt, messageOf, wasAborted } from "./states.js";

/** A button that tells the user if its action fails. @param {string} label @param {() => unknown} action @param {string} [style] */
export const button = (label, action, style) =>
  html`<button type="button" class=${style ?? nothing} @click=${() => attempt(action)}>${label}</button>`;

/** A small button that acts on one item. @param {string} label @param {string} itemName @param {() => unknown} action */
export const actionButton = (label, itemName, action) =>
  html`<button
    type="button"
    class="quiet small"
    aria-label="${label} ${itemName}"
    @click=${() => attempt(action)}
  >
    ${label}
  </button>`;

/**
 * The state of a form that sends what its named inputs hold, one request at a time.
 * Make it once, and draw `<form @submit=${sending.submit}>` with `${sending.note()}` inside.
 * @param {(values: Record<string, string>, form: HTMLFormElement) => unknown} send
 */
export function submission(send) {
  const state = {
    busy: false,
    error: "",
    /** @param {SubmitEvent & { target: HTMLFormElement }} event */
    async submit(event) {
      event.preventDefault();
      if (state.busy) return;
      const values = Object.fromEntries(new FormData(event.target, event.submitter));
      Object.assign(state, { busy: true, error: "" });
      redraw();
      try {
        await send(/** @type {Record<string, string>} */ (values), event.target);
      } catch (error) {
        if (!wasAborted(error)) state.error = messageOf(error);
      }
      state.busy = false;
      redraw();
    },
    note: () => (state.error ? html`<p class="note bad" role="alert">${state.error}</p>` : nothing),
  };
  return state;
}
