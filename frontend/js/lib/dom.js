/** The few things that a template cannot do. */

/** Unfold whatever hides an element, and give it the focus. @param {HTMLElement} element */
export function reveal(element) {
  for (let folded; (folded = element.closest("details:not([open])"));) folded.toggleAttribute("open");
  element.focus();
}

let lastId = 0;

export const uniqueId = () => `control-${++lastId}`;

/** @type {Map<string, Promise<unknown>>} */
const stylesheets = new Map();

/** Load a view's CSS, once. @param {string} href */
export async function stylesheet(href) {
  if (!stylesheets.has(href)) {
    const link = Object.assign(document.createElement("link"), { rel: "stylesheet", href });
    stylesheets.set(href, new Promise((done) => (link.onload = link.onerror = done)));
    document.head.append(link);
  }
  await stylesheets.get(href);
}
