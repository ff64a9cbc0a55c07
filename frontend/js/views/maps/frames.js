/** Fetching maps: in binary, kept for a while, and shown in the order they were asked for. */

import { messageOf } from "../../components/states.js";
import { api, getBinary, Problem } from "../../lib/api.js";
import { element } from "../../lib/html.js";

/**
 * @typedef {import("./field-page.js").FieldPage} FieldPage
 * @typedef {import("./period.js").MapQuery} MapQuery
 */

const KEPT_CELLS = 16e6;
const MOST_KEPT = 400;
const MOST_IN_FLIGHT = 3;
const SLOW_MS = 500;
export const FRAMES_AHEAD = [1, 2, 3];

/** @param {FieldPage} page */
export function frameStore({ axes, ground, signal }) {
  const capacity = Math.max(16, Math.min(MOST_KEPT, KEPT_CELLS / (axes.lat.length * axes.lon.length)));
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

  return {
    /** @param {string} job_id @param {MapQuery} query */
    frame: (job_id, query) =>
      remembered(["map", job_id, query], async () => {
        const map = await getBinary("/jobs/{job_id}/map", { path: { job_id }, query, signal });
        return { ...map, ...ground, title: map.labels.values, subtitle: map.when, units: map.units.values };
      }),

    /** Robust limits, the same for every frame of one kind. @param {string} job_id @param {MapQuery} query @param {import("./period.js").Kind} kind */
    colours(job_id, { coefficient, threshold, minus, absolute, start, end }, kind) {
      const query = { coefficient, threshold, minus, absolute, start, end, kind };
      return remembered(["limits", job_id, query], async () => {
        const { low, high, scale } = await api.get("/jobs/{job_id}/limits", {
          path: { job_id },
          query,
          signal,
        });
        return { scale, limits: /** @type {[number, number]} */ ([low, high]) };
      });
    },

    /** @param {string} job_id @param {MapQuery} query */
    significance: (job_id, query) =>
      remembered(["significance", job_id, query], () =>
        api.get("/jobs/{job_id}/significance", {
          path: { job_id },
          query: /** @type {any} */ (query),
          signal,
        }),
      ),
  };
}

/**
 * A region that follows the URL more closely than `panel` does. While a slider is dragged, each answer is
 * shown unless a newer one has been, and requests do not pile up.
 * @param {FieldPage} page
 * @param {unknown} content
 */
export function liveRegion(page, content) {
  const problem = element`<p class="note bad" role="alert" hidden></p>`;
  const body = element`<div class="live-body">${content}</div>`;
  const region = element`<div class="stack live">${problem}${body}</div>`;
  let latest = Promise.resolve();
  let [asked, shown, inFlight, skipped] = [0, 0, 0, false];

  /** @param {() => Promise<() => void>} load */
  async function refresh(load) {
    const ticket = ++asked;
    inFlight++;
    region.ariaBusy = "true";
    // Not a delayed CSS transition, which would rebuild the layers at every frame of playback.
    const dimming = setTimeout(() => ticket > shown && body.classList.add("outdated"), SLOW_MS);
    const outcome = await load().then(
      (show) => ({ show, error: null }),
      (error) => ({ show: null, error }),
    );
    inFlight--;
    clearTimeout(dimming);
    if (page.signal.aborted) return;
    if (ticket > shown) {
      shown = ticket;
      body.classList.remove("outdated");
      outcome.show?.();
      problem.hidden = !(body.hidden = !outcome.show);
      if (outcome.error) problem.textContent = messageOf(outcome.error);
      if (outcome.error && !(outcome.error instanceof Problem)) console.error(outcome.error);
    }
    if (skipped) {
      skipped = false;
      latest = refresh(load);
    } else if (shown === asked) region.ariaBusy = null;
  }

  return {
    element: region,
    /** Resolves when the last frame asked for is on the page. */
    ready: () => latest,
    /** @param {string[]} keys @param {() => Promise<() => void>} load Fetches, then returns what shows the answer. */
    follow(keys, load) {
      page.watch(keys, () => {
        if (inFlight < MOST_IN_FLIGHT) latest = refresh(load);
        else skipped = true;
      });
    },
  };
}
