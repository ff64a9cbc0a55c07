/** A section that opens on request. The address lists the open ones, and a closed one loads nothing. */

import { html, nothing } from "../lib/lit.js";

/**
 * Make it once, and call what it returns at each redraw.
 * @param {import("../lib/page.js").Page} page
 * @param {{ name: string, title: string, about: string }} spec `name` stands for it in the address.
 * @param {() => () => unknown} make Runs when the section is first opened, and returns its view.
 */
export function fold(page, { name, title, about }, make) {
  const opened = () => page.get("open")?.split(",") ?? [];
  const isOpen = () => opened().includes(name);
  /** @type {(() => unknown) | undefined} */
  let view;
  page.watch(["open"], () => isOpen() && (view ??= make()));
  /** @param {ToggleEvent} event */
  function toggled({ newState }) {
    if ((newState === "open") === isOpen()) return;
    page.set({ open: (isOpen() ? opened().filter((each) => each !== name) : [...opened(), name]).join() });
  }
  return () =>
    html`<details class="fold" ?open=${isOpen()} @toggle=${toggled}>
      <summary>
        <h2>${title}</h2>
        <span class="muted">${about}</span>
      </summary>
      ${isOpen() ? html`<div class="stack">${view?.()}</div>` : nothing}
    </details>`;
}
