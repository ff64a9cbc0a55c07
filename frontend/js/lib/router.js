/** Addresses of the form `#/view/part/part?key=value`. */

/** @typedef {Record<string, string | number | boolean | null | undefined | (string | number)[]>} Params */

/** "?key=value", without the keys that have no value. An array repeats its key. @param {Params} [params] */
export function queryString(params = {}) {
  const pairs = Object.entries(params).flatMap(([key, value]) =>
    [value].flat().flatMap((item) => (item == null || item === "" ? [] : [[key, String(item)]])),
  );
  // Commas and colons are legal in a query, and keep boxes and times readable.
  const text = new URLSearchParams(pairs).toString().replace(/%2C|%3A/g, decodeURIComponent);
  return text && `?${text}`;
}

/** @param {string} path @param {Params} [params] */
export const href = (path, params) => `#${path}${queryString(params)}`;

/** @param {string} path @param {Params} [params] @param {{ replace?: boolean }} [options] */
export function go(path, params, { replace = false } = {}) {
  location[replace ? "replace" : "assign"](href(path, params));
}

export function currentRoute() {
  const [path, ...query] = location.hash.slice(1).split("?");
  return { path, params: new URLSearchParams(query.join("?")) };
}

export class NoSuchPage extends Error {}

/** The module of the view with this name. @param {string} name @returns {Promise<import("./page.js").View>} */
export async function loadView(name) {
  const missing = new NoSuchPage("There is no such page. Choose one from the menu above.");
  if (!/^[a-z][a-z-]*$/.test(name)) throw missing;
  return import(`../views/${name}.js`).catch((error) => {
    throw error instanceof TypeError ? missing : error;
  });
}

/** Draw the present page afresh. */
export const reloadView = () => dispatchEvent(new Event("reloadview"));
