/** Libraries that come as plain scripts, each loaded on first use. */

/** @type {Map<string, Promise<unknown>>} */
const loading = new Map();

/** @param {string} name Under /vendor. */
export function loadScript(name) {
  const loaded =
    loading.get(name) ??
    new Promise((onload, reject) => {
      const onerror = () => reject(new Error(`The library ${name} did not load. Reload the page.`));
      const script = { src: `/vendor/${name}.min.js`, async: false, onload, onerror };
      document.head.append(Object.assign(document.createElement("script"), script));
    });
  loading.set(name, loaded);
  return loaded;
}

/** @returns {Promise<typeof import("d3-geo") & typeof import("d3-contour") & { ticks(from: number, to: number, count: number): number[], geoRobinson(): import("d3-geo").GeoProjection }>} */
export async function loadD3() {
  await Promise.all(["d3-array", "d3-geo", "d3-geo-projection", "d3-contour"].map(loadScript));
  return Reflect.get(window, "d3");
}
