/** The small forms and one-time secrets of the account pages. */

import { inputField } from "../../components/controls.js";
import { closeButton, openDialog } from "../../components/dialog.js";
import { submission } from "../../components/form.js";
import { copy } from "../../components/states.js";
import { html } from "../../lib/lit.js";

/** @param {string} label @param {string} name @param {Partial<import("../../components/controls.js").InputSpec>} [options] */
export const input = (label, name, options) =>
  inputField({ label, name, autocomplete: "off", required: true, ...options });

/** @param {string} label @param {string} name */
export const currentPassword = (label, name) =>
  input(label, name, { type: "password", autocomplete: "current-password" });

/** @param {string} label */
export function newPassword(label) {
  const help = "At least 10 characters.";
  return input(label, "password", { type: "password", autocomplete: "new-password", help, minlength: 10 });
}

/**
 * A function that draws its fields in a form, which hands their values to `send` and shows the server's refusal.
 * @param {{ action: string, inline?: boolean }} spec
 * @param {(values: Record<string, string>) => Promise<unknown>} send
 */
export function form({ action, inline = false }, send) {
  const sending = submission((values, element) => send(values).then(() => element.reset()));
  return (/** @type {unknown[]} */ ...fields) =>
    html`<form class="stack" @submit=${sending.submit}>
      <div class=${inline ? "toolbar" : "stack"}>
        ${fields}<button class="primary" ?disabled=${sending.busy}>${action}</button>
      </div>
      ${sending.note()}
    </form>`;
}

/** @param {string} title @param {string} advice @param {string} secret */
export function showOnce(title, advice, secret) {
  openDialog(
    title,
    html`<p>${advice}</p>
      <input class="secret" aria-label=${title} value=${secret} readonly />
      <div class="actions">
        ${closeButton()}
        <button type="button" class="primary" @click=${() => copy(secret)}>Copy</button>
      </div>`,
  );
}

/** Start the dashboard afresh, as whoever is now signed in. @param {string} [hash] */
export function restart(hash = "#/") {
  history.replaceState(null, "", `/${hash}`);
  location.reload();
}
