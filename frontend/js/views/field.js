/** The views of a field job. Each is the module of its name. */

/** @param {import("../lib/page.js").JobPage} page */
const onGrid = (page) => Boolean(page.dataset.is_grid);

/** @type {import("../lib/page.js").Tab[]} */
export const tabs = [
  { name: "explore", label: "Explore" },
  { name: "compare", label: "Compare", when: onGrid },
  { name: "sheet", label: "Sheet", when: onGrid },
  { name: "sections", label: "Sections", when: onGrid },
  { name: "model", label: "Inside the model" },
  { name: "uncertainty", label: "Uncertainty" },
  { name: "domain", label: "Domain statistics", when: onGrid },
  { name: "existence", label: "Existence" },
  { name: "paper-test", label: "Against the truth", when: (page) => onGrid(page) && page.job.synthetic },
];
