/** Loading, empty and failed states, and short messages. */

import { isRefusal } from "../lib/api.js";
import { html, nothing, redraw } from "../lib/lit.js";
import { notices } from "../lib/notices.js";

/** @template T @typedef {import("../lib/page.js").Loaded<T>} Loaded */

/** @param {unknown} error */
export const messageOf = (error) => (error instanceof Error ? error.message : String(error));

/** @param {unknown} error */
export const wasAborted = (error) => error instanceof DOMException && error.name === "AbortError";

/** The server puts a command between backticks. @param {string} text */
export const withCode = (text) =>
  text.split("`").map((part, index) => (index % 2 ? html`<code>${part}</code>` : part));

export const loading = (text = "Loading…") =>
  html`<div class="state loading" role="status">
    <span class="spinner"></span>
    <p>${text}</p>
  </div>`;

/** @param {string} title @param {unknown} [text] What to do next. @param {unknown} [action] A link or a button. */
export const empty = (title, text, action) =>
  html`<div class="state">
    <strong>${title}</strong>${text ? html`<p>${text}</p>` : nothing}${action || nothing}
  </div>`;

/** @param {unknown} error @param {() => unknown} [retry] */
export function failed(error, retry = () => location.reload()) {
  const refused = isRefusal(error);
  const mayPass = !refused || /** @type {import("../lib/api.js").Problem} */ (error).status === 409; // such as a file that is being rebuilt
  return html`<div class="state failed" role="alert">
    <strong>${refused ? "This cannot be shown" : "Something went wrong"}</strong>
    <p>${messageOf(error)}</p>
    ${mayPass ? html`<button type="button" @click=${retry}>Try again</button>` : nothing}
  </div>`;
}

/**
 * What `page.load` gave: its progress, its failure, or its latest answer as `draw` makes it.
 * @template T @param {Loaded<T>} loaded @param {(value: T) => unknown} draw
 */
export function outcome(loaded, draw) {
  if (loaded.progress) return loaded.progress;
  if (loaded.error) return failed(loaded.error, loaded.reload);
  try {
    return "value" in loaded ? draw(/** @type {T} */ (loaded.value)) : loading();
  } catch (error) {
    console.error(error);
    return failed(error);
  }
}

/**
 * The `outcome` in a region of its own, which is marked busy while a newer answer is on its way.
 * @template T @param {Loaded<T>} loaded @param {(value: T) => unknown} draw
 */
export const panel = (loaded, draw) =>
  html`<div class="stack" aria-busy=${loaded.busy ? "true" : nothing}>${outcome(loaded, draw)}</div>`;

/**
 * A view that takes time to open, as a function that draws its progress, its failure, or the view.
 * @param {import("../lib/page.js").Page} page
 * @param {(signal: AbortSignal, showProgress: (template: unknown) => void) => unknown} open
 *   Returns the view's own function, if there is anything to draw.
 */
export function opening(page, open) {
  const view = page.load([], open);
  // A browser does not fetch a module again after a failure, unless the page is reloaded.
  view.reload = async () => location.reload();
  return () => outcome(view, (draw) => (typeof draw === "function" ? draw() : nothing));
}

/** @type {string[]} */
let messages = [];

/** @param {import("../lib/notices.js").Notice} notice */
const message = ({ text, progress }) =>
  html`<p>
    ${withCode(text)}${progress === undefined ? nothing : html`<progress value=${progress} aria-label="Progress"></progress>`}
  </p>`;

export const toasts = () =>
  html`<div id="toasts" role="status">
    ${messages.map((text) => html`<p>${text}</p>`)}${[...notices.values()].map(message)}
  </div>`;

/** @param {string} text */
export function toast(text) {
  if (messages.includes(text)) return;
  messages.push(text);
  redraw();
  setTimeout(
    () => {
      messages = messages.filter((other) => other !== text);
      redraw();
    },
    3000 + 50 * text.length,
  );
}

/** Run an action, and tell the user if it fails. @template T @param {() => T} action */
export async function attempt(action) {
  try {
    return await action();
  } catch (error) {
    if (!wasAborted(error)) toast(messageOf(error));
  }
}

/** Put text on the clipboard, and tell the user whether that worked. @param {string} text */
export const copy = (text, done = "Copied.") =>
  attempt(async () => {
    if (!navigator.clipboard)
      throw new Error("The browser allows copying only over HTTPS. Select the text instead.");
    await navigator.clipboard.writeText(text);
    toast(done);
  });

export const syntheticBadge = () =>
  html`<span class="badge warn synthetic" title="Made by a generator with known coefficients, not observed"
    >Synthetic data</span
  >`;

/** Words for a download's title, when its page is headed by the synthetic badge. @param {Element} figure */
export function syntheticNote(figure) {
  return figure.closest("main")?.querySelector(".synthetic:not(table *)") ? " (synthetic data)" : "";
}
