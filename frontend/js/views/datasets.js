import { stylesheet } from "../lib/dom.js";
import { showDataset } from "./datasets/dataset.js";
import { showList } from "./datasets/list.js";

/** @param {import("../lib/page.js").Page} page */
export default async function show(page) {
  await stylesheet("/css/views/datasets.css");
  const [id] = page.parts;
  return id ? showDataset(page, id) : showList(page);
}
