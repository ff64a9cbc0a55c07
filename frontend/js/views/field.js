/** The views of a field job. Each is the module of its name. */

import { MAP_TABS, having } from "./result.js";

/** @type {import("../lib/page.js").Tab[]} */
export const tabs = [
  { name: "explore", label: "Explore" },
  MAP_TABS.compare,
  MAP_TABS.sheet,
  MAP_TABS.sections,
  { name: "model", label: "Inside the model" },
  { name: "check", label: "Check" },
  { name: "uncertainty", label: "Uncertainty" },
  MAP_TABS.domain,
  { name: "existence", label: "Existence" },
  {
    name: "paper-test",
    label: "Against the truth",
    when: (page) => having("map")(page) && page.job.synthetic,
  },
];
