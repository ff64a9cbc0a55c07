/** The field paper's test. As a page it generates the data and runs the methods; as a job's tab it shows the outcome. */

import showResults from "./paper-test/results.js";
import showSetup from "./paper-test/setup.js";

/** @param {import("../lib/page.js").Page | import("../lib/result.js").ResultPage} page */
export default (page) => ("job" in page ? showResults(page) : showSetup(page));
