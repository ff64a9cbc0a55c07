/** Loading, empty and failed states, and short messages. */

import { Problem } from "../lib/api.js";
import { element, find, html, nodes } from "../lib/html.js";

/** @param {unknown} error */
export const messageOf = (error) => (error instanceof Error ? error.message : String(error));

/** @param {unknown} error */
export const wasAborted = (error) => error instanceof DOMException && error.name === "AbortError";

export function loading(text = "Loading…") {
  return element`<div class="state loading" role="status"><span class="spinner"></span><p>${text}</p></div>`;
}

/** @param {string} title @param {unknown} [text] What to do next. @param {unknown} [action] A link or a button. */
export function empty(title, text, action) {
  return element`<div class="state"><strong>${title}</strong>${text && html`<p>${text}</p>`}${action}</div>`;
}

/** @param {unknown} error @param {() => unknown} [retry] */
export function failed(error, retry = () => location.reload()) {
  const refused = error instanceof Problem && error.status >= 400 && error.status < 500;
  return element`<div class="state failed" role="alert">
    <strong>${refused ? "This cannot be shown" : "Something went wrong"}</strong>
    <p>${messageOf(error)}</p>
    ${!refused && html`<button type="button" onclick=${retry}>Try again</button>`}
  </div>`;
}

/**
 * A region that `render` fills, now and whenever one of the URL's `keys` changes. The old content stays
 * until the new is ready, and a late answer to an earlier request is dropped.
 * @param {import("../lib/page.js").Page} page
 * @param {string[]} keys
 * @param {(signal: AbortSignal) => unknown} render Returns the content, which may be the same nodes again.
 */
export function panel(page, keys, render) {
  const region = element`<div class="stack">${loading()}</div>`;
  /** @param {AbortSignal} signal */
  async function fill(signal) {
    region.ariaBusy = "true";
    let content;
    try {
      content = nodes(await render(signal));
    } catch (error) {
      if (!(error instanceof Problem) && !signal.aborted) console.error(error);
      content = [failed(error, () => fill(signal))];
    }
    if (signal.aborted) return;
    const shown = region.childNodes;
    if (content.length !== shown.length || content.some((node, index) => node !== shown[index])) {
      region.replaceChildren(...content);
    }
    region.ariaBusy = null;
  }
  page.watch(keys, fill);
  return region;
}

/** @param {string} text */
export function toast(text) {
  const toasts = find(document, "#toasts");
  if (toasts.lastChild?.textContent === text) return;
  const message = toasts.appendChild(element`<p>${text}</p>`);
  setTimeout(() => message.remove(), 3000 + 50 * text.length);
}

/** Run an action, and tell the user if it fails. @template T @param {() => T} action */
export async function attempt(action) {
  try {
    return await action();
  } catch (error) {
    if (!wasAborted(error)) toast(messageOf(error));
  }
}

export function syntheticBadge() {
  return element`<span class="badge warn synthetic" title="Made by a generator with known coefficients, not observed">Synthetic data</span>`;
}

/** Words for a download's title, when its page is headed by the synthetic badge. @param {Element} figure */
export function syntheticNote(figure) {
  return figure.closest("main")?.querySelector(".synthetic:not(table *)") ? " (synthetic data)" : "";
}
