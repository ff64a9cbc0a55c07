/** What the lists of jobs and datasets share: the URL keys `q`, `mine` and `offset`. */

import { count } from "../lib/format.js";
import { html, nothing } from "../lib/lit.js";
import { inputField } from "./controls.js";

/** @typedef {import("../lib/page.js").Page} Page */

/** @param {Page} page */
export const listQuery = (page) => ({
  q: page.get("q") ?? undefined,
  owner: page.get("mine") ? page.me.id : undefined,
  offset: Math.max(0, Math.floor(page.number("offset") ?? 0)),
});

/** @param {Page} page @param {string} placeholder */
export const searchControl = (page, placeholder) =>
  inputField({
    label: "Search",
    type: "search",
    size: 32,
    placeholder,
    value: page.get("q") ?? "",
    onInput: (q) => page.set({ q, offset: null }, { replace: true }),
  });

/** @param {Page} page @param {{ items: unknown[], total: number, offset: number, limit: number }} found */
export function pager(page, { items, total, offset, limit }) {
  if (total <= items.length) return nothing;
  /** @param {string} label @param {number} to */
  const turn = (label, to) =>
    html`<button
      type="button"
      ?disabled=${to <= -limit || to >= total}
      @click=${() => page.set({ offset: Math.max(0, to) || null })}
    >
      ${label}
    </button>`;
  return html`<nav class="row" aria-label="Pages">
    ${turn("Newer", offset - limit)}${turn("Older", offset + limit)}
    <span class="muted">${offset + 1} to ${offset + items.length} of ${count(total)}</span>
  </nav>`;
}
