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

/** The coast over a dataset's grid, and which cells of a variable are land. @param {string} dataset Its id. @param {string} variable */
export async function geography(dataset, variable) {
  const key = `${dataset}/${variable}`;
  if (last?.key === key) return last.answer;
  const answer = await load(dataset, variable);
  last = { key, answer };
  return answer;
}
