import { api } from "./api.js";

/** @param {string} dataset_id @param {string} variable */
async function load(dataset_id, variable) {
  const { coast, land } = await api.get("/datasets/{dataset_id}/geography", {
    path: { dataset_id },
    query: { variable },
  });
  return { coast, land: Uint8Array.from(land.flat()) };
}

/** Datasets never change, so the last answer is kept for the next tab. @type {{ key: string, answer: Awaited<ReturnType<typeof load>> } | undefined} */
let last;

/** The coast and land of a job's grid, to spread into `map.show`. @param {{ job: { dataset: string, flux: string } }} page */
export async function geography({ job }) {
  const key = `${job.dataset}/${job.flux}`;
  if (last?.key === key) return last.answer;
  const answer = await load(job.dataset, job.flux);
  last = { key, answer };
  return answer;
}
