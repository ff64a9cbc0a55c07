/** Fetching maps: in binary, kept for a while, and shown in the order they were asked for. */

import { loading, messageOf } from "../../components/states.js";
import { getBinary, Problem } from "../../lib/api.js";
import { shortTimes, units } from "../../lib/format.js";
import { html, nothing, redraw } from "../../lib/lit.js";
import { getTable, tableNamed } from "../../lib/result.js";

/**
 * @typedef {import("../../lib/result.js").ResultPage} ResultPage
 * @typedef {import("../../lib/router.js").Params} Params
 */

const KEPT_CELLS = 16e6;
const MOST_KEPT = 400;
const MOST_IN_FLIGHT = 3;
const SLOW_MS = 500;

/** @param {ResultPage} page */
export function frameStore(page) {
  const { result, ground, signal } = page;
  const capacity = Math.max(16, Math.min(MOST_KEPT, KEPT_CELLS / (result.lat.length * result.lon.length)));
  const route = /** @type {"/jobs/{job_id}/map"} */ (`/jobs/{job_id}${result.path}/map`);
  const shorten = shortTimes(result);
  /** The least recently used comes first. @type {Map<string, Promise<any>>} */
  const kept = new Map();

  /** @template T @param {unknown[]} request @param {() => Promise<T>} load @returns {Promise<T>} */
  function remembered(request, load) {
    const key = JSON.stringify(request);
    const known = kept.get(key);
    const answer = known ?? load();
    if (!known) answer.catch(() => kept.delete(key));
    kept.delete(key);
    kept.set(key, answer);
    if (kept.size > capacity) kept.delete(kept.keys().next().value ?? "");
    return answer;
  }

  /** A title that quotes a threshold ends in its units. @param {string} title */
  function spelled(title) {
    const unit = Object.values(result.options).find((option) => title.endsWith(` ${option.units}`))?.units;
    return unit ? title.slice(0, -unit.length) + units(unit) : title;
  }

  return {
    /** @param {Params} query */
    frame: (query, job_id = page.job.id) =>
      remembered(["map", job_id, query], async () => {
        const map = await getBinary(route, { path: { job_id }, query, signal });
        return {
          ...map,
          ...ground,
          title: spelled(map.labels.values),
          when: shorten(map.when),
          subtitle: shorten(map.when),
          units: map.units.values,
        };
      }),

    /** A scale and its limits, the same for every frame of one kind. @param {Params} query */
    colours: (query, job = page.job.id) =>
      remembered(["limits", job, query], async () => {
        const { low, high, scale } = await getTable(page, "limits", query, { job });
        return { scale, limits: [low, high] };
      }),

    /** If they are asked for, dots where an average, a trend or a difference is more than chance. @param {Params} query */
    stipple: (query) =>
      page.get("stipple") && tableNamed(page, "significance") && query.time == null
        ? remembered(["significance", query], () => getTable(page, "significance", query))
        : null,
  };
}

/**
 * Like `page.load`, but it follows the URL more closely. While a slider is dragged, each answer is shown
 * unless a newer one has been, and requests do not pile up.
 * @template T
 * @param {ResultPage} page @param {string[]} keys @param {() => Promise<T>} loader
 * @param {(value: NonNullable<T>) => unknown} [onFirst] Called with the first answer.
 */
export function liveLoad(page, keys, loader, onFirst) {
  /** @type {{ value?: T, error?: unknown }} */
  let outcome = {};
  let latest = Promise.resolve();
  let [asked, shown, slow, inFlight, skipped] = [0, 0, 0, 0, false];

  async function refresh() {
    const ticket = ++asked;
    inFlight++;
    // Not a delayed CSS transition, which would rebuild the layers at every frame of playback.
    const dimming = setTimeout(() => ((slow = ticket), redraw()), SLOW_MS);
    /** @type {typeof outcome} */
    const answer = await loader().then(
      (value) => ({ value }),
      (error) => ({ error }),
    );
    inFlight--;
    clearTimeout(dimming);
    if (page.signal.aborted) return;
    if (answer.error && !(answer.error instanceof Problem)) console.error(answer.error);
    if (ticket > shown) [shown, outcome] = [ticket, answer];
    if (answer.value) {
      onFirst?.(answer.value);
      onFirst = undefined;
    }
    if (skipped) [skipped, latest] = [false, refresh()];
    redraw();
  }

  page.watch(keys, () => {
    if (inFlight < MOST_IN_FLIGHT) latest = refresh();
    else skipped = true;
  });

  return {
    value: () => outcome.value,
    /** Resolves when the last frame asked for has come. */
    ready: () => latest,
    /** The latest answer as `draw` makes it, or why there is none. @param {(value: T) => unknown} draw */
    view(draw) {
      const { value, error } = outcome;
      const problem = () => html`<p class="note bad" role="alert">${messageOf(error)}</p>`;
      return html`<div
        class="live ${slow > shown ? "outdated" : ""}"
        aria-busy=${shown < asked || skipped ? "true" : nothing}
      >
        ${error ? problem() : value === undefined ? loading() : draw(value)}
      </div>`;
    },
  };
}
