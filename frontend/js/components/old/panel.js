/** For views that still use lib/html.js, and deleted with it. */

import { Problem } from "../../lib/api.js";
import { element, nodes } from "../../lib/html.js";
import { followJob as follow } from "../job-status.js";
import { failed, loading } from "../states.js";

/**
 * A region that `render` fills, now and whenever one of the URL's `keys` changes. The old content stays
 * until the new is ready, and a late answer to an earlier request is dropped.
 * @param {import("../../lib/page.js").Page} page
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
      content = nodes(failed(error, () => fill(signal)));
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

/** @param {import("../../lib/jobs.js").Job} job @param {HTMLElement} region @param {AbortSignal} signal */
export const followJob = (job, region, signal) =>
  follow(job, (progress) => region.replaceChildren(...nodes(progress)), signal);
