/** The front door: the demo's map until there is work of your own, and then the job list. */

import { progressState } from "../components/job-status.js";
import { opening } from "../components/states.js";
import { api, poll } from "../lib/api.js";
import { go } from "../lib/router.js";

/** @param {AbortSignal} signal @param {(template: unknown) => void} showProgress */
async function enter(signal, showProgress) {
  const address = location.hash;
  const load = () =>
    Promise.all([
      api.get("/jobs", { signal }),
      api.get("/datasets", { query: { status: ["importing"] }, signal }),
    ]);
  /** @param {Awaited<ReturnType<typeof load>>} answers */
  function ready([jobs, importing]) {
    const demo = importing.items.find(({ id }) => id === "demo");
    if (!demo || jobs.items.some(({ dataset }) => dataset !== "demo")) return true;
    const text = "Synthetic heat fluxes on the North Atlantic. This happens once.";
    showProgress(progressState(demo, "Making the demo", text));
    return false;
  }
  const [{ items }] = await poll(load, ready, signal);
  if (location.hash !== address) return; // the event that ends this page comes a moment after the address
  const onlyDemo = items.length > 0 && items.every(({ tags }) => tags.includes("demo"));
  go(onlyDemo ? `/job/${items[items.length - 1].id}` : "/jobs", {}, { replace: true });
}

/** @param {import("../lib/page.js").Page} page */
export default (page) => opening(page, enter);
