import { element, html, uniqueId } from "../lib/html.js";

/** A modal dialog that removes itself when it is closed or the page changes. @param {string} title @param {unknown} content */
export function openDialog(title, content) {
  const id = uniqueId();
  const close = () => dialog.close();
  const dialog = /** @type {HTMLDialogElement} */ (
    element`<dialog aria-labelledby=${id}><div class="stack"><h2 id=${id}>${title}</h2>${content}</div></dialog>`
  );
  addEventListener("hashchange", close);
  dialog.addEventListener("close", () => {
    removeEventListener("hashchange", close);
    dialog.remove();
  });
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

/** A button that closes the dialog around it. */
export function closeButton(label = "Close") {
  const button = element`<button type="button">${label}</button>`;
  button.onclick = () => button.closest("dialog")?.close();
  return button;
}

/**
 * @param {{ title: string, text: unknown, action: string, danger?: boolean }} question
 * @returns {Promise<boolean>}
 */
export function confirm({ title, text, action, danger = false }) {
  const dialog = openDialog(
    title,
    html`<p>${text}</p>
      <form method="dialog" class="actions">
        ${closeButton("Cancel")}
        <button class=${danger ? "primary danger" : "primary"} value="yes">${action}</button>
      </form>`,
  );
  return new Promise((answer) =>
    dialog.addEventListener("close", () => answer(dialog.returnValue === "yes")),
  );
}
