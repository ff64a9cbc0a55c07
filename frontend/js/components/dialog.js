import { uniqueId } from "../lib/dom.js";
import { html, mount } from "../lib/lit.js";
import { submission } from "./form.js";

/**
 * A modal dialog that removes itself when it is closed or the page changes.
 * @param {string} title
 * @param {unknown} content A template, or a function that makes one at each redraw.
 */
export function openDialog(title, content) {
  const id = uniqueId();
  const dialog = document.body.appendChild(document.createElement("dialog"));
  const open = new AbortController();
  dialog.setAttribute("aria-labelledby", id);
  const view = () =>
    html`<div class="stack">
      <h2 id=${id}>${title}</h2>
      ${typeof content === "function" ? content() : content}
    </div>`;
  mount(dialog, view, open.signal);
  addEventListener("hashchange", () => dialog.close(), { signal: open.signal });
  dialog.addEventListener("close", () => {
    open.abort();
    dialog.remove();
  });
  dialog.showModal();
  return dialog;
}

/** @param {{ target: HTMLElement }} event */
const closeAround = ({ target }) => target.closest("dialog")?.close();

/** A button that closes the dialog around it. */
export const closeButton = (label = "Close") =>
  html`<button type="button" @click=${closeAround}>${label}</button>`;

/**
 * @param {{ title: string, text: unknown, option?: unknown, action: string, danger?: boolean }} question
 * @returns {Promise<boolean>}
 */
export function confirm({ title, text, option, action, danger = false }) {
  const dialog = openDialog(
    title,
    html`<p>${text}</p>
      ${option}
      <form method="dialog" class="actions">
        ${closeButton("Cancel")}
        <button class=${danger ? "primary danger" : "primary"} value="yes">${action}</button>
      </form>`,
  );
  return new Promise((answer) =>
    dialog.addEventListener("close", () => answer(dialog.returnValue === "yes")),
  );
}

/**
 * Ask for `fields`, and stay open until `save` has taken them.
 * @param {string} title @param {unknown} fields @param {(values: Record<string, string>) => unknown} save
 */
export function editDialog(title, fields, save) {
  const sending = submission(async (values) => {
    await save(values);
    dialog.close();
  });
  const dialog = openDialog(
    title,
    () =>
      html`<form class="stack" @submit=${sending.submit}>
        ${fields}${sending.note()}
        <div class="actions">${closeButton("Cancel")}<button class="primary">Save</button></div>
      </form>`,
  );
}
