/** The small forms and one-time secrets of the account pages. */

import { closeButton, openDialog } from "../../components/dialog.js";
import { messageOf } from "../../components/states.js";
import { copy } from "../../lib/download.js";
import { element, find, html } from "../../lib/html.js";

/**
 * @param {string} label
 * @param {string} name
 * @param {{ type?: string, autocomplete?: string, help?: string, minlength?: number }} [options]
 */
export function input(label, name, { type = "text", autocomplete = "off", help, minlength } = {}) {
  return html`<label class="field">
    <span>${label}</span>
    <input name=${name} type=${type} autocomplete=${autocomplete} minlength=${minlength} required />
    ${help && html`<small>${help}</small>`}
  </label>`;
}

/** @param {string} label */
export function newPassword(label) {
  const help = "At least 10 characters.";
  return input(label, "password", { type: "password", autocomplete: "new-password", help, minlength: 10 });
}

/**
 * A form that hands its values to `submit`, and shows the server's refusal.
 * @param {{ fields: unknown, action: string, inline?: boolean }} spec
 * @param {(values: Record<string, unknown>) => Promise<unknown>} submit
 */
export function form({ fields, action, inline = false }, submit) {
  const root = /** @type {HTMLFormElement} */ (
    element`<form class="stack">
      <div class=${inline ? "toolbar" : "stack"}>${fields}<button class="primary">${action}</button></div>
      <p class="note warn" role="alert" hidden></p>
    </form>`
  );
  const [button, refusal] = [find(root, "button", HTMLButtonElement), find(root, "[role=alert]")];
  root.onsubmit = async (event) => {
    event.preventDefault();
    button.disabled = refusal.hidden = true;
    try {
      await submit(Object.fromEntries(new FormData(root)));
      root.reset();
    } catch (error) {
      refusal.textContent = messageOf(error);
      refusal.hidden = false;
    }
    button.disabled = false;
  };
  return root;
}

/** @param {string} title @param {string} advice @param {string} secret */
export function showOnce(title, advice, secret) {
  openDialog(
    title,
    html`<p>${advice}</p>
      <input class="secret" aria-label=${title} value=${secret} readonly />
      <div class="actions">
        ${closeButton()}
        <button type="button" class="primary" onclick=${() => copy(secret)}>Copy</button>
      </div>`,
  );
}

/** Start the dashboard afresh, as whoever is now signed in. @param {string} [hash] */
export function restart(hash = "#/") {
  history.replaceState(null, "", `/${hash}`);
  location.reload();
}
