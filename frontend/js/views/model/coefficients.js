/** A figure that comes as a pair: once for the drift, and once for the diffusion. */

import { getFigure } from "../../components/chart.js";

export const COEFFICIENTS = /** @type {const} */ (["drift", "diffusion"]);

/** @param {{ id: string }} job @param {string} name @param {import("../../lib/router.js").Params} query @param {AbortSignal} signal */
export const getPair = (job, name, query, signal) =>
  Promise.all(
    COEFFICIENTS.map((coefficient) =>
      getFigure(job.id, `/figures/${name}`, { ...query, coefficient }, signal),
    ),
  );
