/** The form that generates the paper's test process and runs every field method on it. */

import { submission } from "../../components/form.js";
import { followImport, progressState } from "../../components/job-status.js";
import { blame, schemaForm } from "../../components/schema-form.js";
import { api } from "../../lib/api.js";
import { methodTitle, methods } from "../../lib/jobs.js";
import { html, nothing, redraw } from "../../lib/lit.js";
import { go, href } from "../../lib/router.js";

const GENERATOR = "trigonometric";
const TAG = "paper-test";
/** The paper's own settings, and the default method's at that size. */
const STATES = { nonparametric: 1000, semiparametric: 100, piecewise_linear: 20 };

/** Defaults are shown only as hints, where 2/3 needs few digits. @param {object} schema */
const withShortHints = (schema) =>
  JSON.parse(JSON.stringify(schema), (key, value) =>
    key === "default" && Array.isArray(value) ? value.map((one) => +one.toPrecision(4)) : value,
  );

/** K for each method, and the second moment. @param {Awaited<ReturnType<typeof methods>>} known */
function methodSchema(known) {
  const states = Object.entries(STATES).map(([name, K]) => [
    name,
    {
      type: "integer",
      minimum: 1,
      title: `K, ${methodTitle(name).toLowerCase()}`,
      description: `The number of states: ${K}, unless the grid is smaller than the paper's.`,
    },
  ]);
  /** @type {Record<string, any> | undefined} */
  const schema = known.find(({ name }) => name === "nonparametric")?.schema;
  return { properties: { ...Object.fromEntries(states), moment: schema?.properties.moment } };
}

/**
 * Queue the three methods, and give their jobs.
 * @param {import("../../lib/api.js").Schemas["Dataset"]} dataset @param {Record<string, any>} chosen
 */
async function submitMethods(dataset, chosen) {
  const { lat = 1, lon = 1 } = dataset.sizes ?? {};
  const jobs = [];
  for (const [method, paperK] of Object.entries(STATES)) {
    // A grid smaller than the paper's may not fill its states, so there the method chooses.
    const K = chosen[method] ?? (lat * lon >= 100 * 100 ? paperK : undefined);
    const body = { dataset: dataset.id, method, K, window: 1, moment: chosen.moment, tags: [TAG] };
    jobs.push(
      await api
        .post("/jobs", { body })
        .catch((error) => Promise.reject(Object.assign(error, { field: method }))),
    );
  }
  return jobs;
}

/** @param {import("../../lib/page.js").Page} page */
export default async function show(page) {
  const { signal } = page;
  page.title("The field paper's test");
  const [generators, known] = await Promise.all([api.get("/generators", { signal }), methods()]);
  const process = schemaForm(withShortHints(generators.find(({ name }) => name === GENERATOR)?.schema ?? {}));
  const settings = schemaForm(methodSchema(known));
  /** @type {import("../../lib/api.js").Schemas["Dataset"] | undefined} */
  let generating;
  /** A refused K must not leave a second copy of the same data. @type {Map<string, import("../../lib/api.js").Schemas["Dataset"]>} */
  const made = new Map();

  async function generate() {
    const body = { generator: GENERATOR, ...process.values() };
    const { id } = made.get(JSON.stringify(body)) ?? (await api.post("/datasets/synthetic", { body }));
    const dataset = await followImport(id, (latest) => ((generating = latest), redraw()), signal);
    generating = dataset;
    if (dataset.status === "failed") throw new Error(dataset.error ?? "The data could not be generated.");
    made.set(JSON.stringify(body), dataset);
    return dataset;
  }

  const sending = submission(async () => {
    try {
      const [first] = await submitMethods(await generate(), settings.values());
      if (!signal.aborted) go(`/job/${first.id}/paper-test`);
    } catch (error) {
      blame([process, settings], error);
    } finally {
      generating = undefined;
    }
  });

  return () =>
    html`<div class="page-head">
        <h1>The field paper's test</h1>
        <a href=${href("/jobs", { tag: TAG })}>Earlier runs</a>
      </div>
      <p class="muted">
        A synthetic process with known coefficients: a = α s(t) x and b = β s(t) x, where s is a weighted sum
        of cosines. Generate it, run the three methods with a window of 1, and get the paper's figures 1 to 4
        and tables 1 and 2. The defaults are the paper's.
      </p>
      <form class="stack" @submit=${sending.submit}>
        <section class="card">
          <h2>The process</h2>
          ${process.template()}
        </section>
        <section class="card">
          <h2>The methods</h2>
          ${settings.template()}
        </section>
        ${sending.note()}
        <div class="row">
          <button type="submit" class="primary" ?disabled=${!page.canWrite || sending.busy}>
            Generate and run
          </button>
          ${page.canWrite ? nothing : html`<span class="muted">Viewers cannot run jobs. Open an earlier run, or ask a member.</span>`}
        </div>
      </form>
      ${generating ? progressState(generating, "Generating the process", "") : nothing}`;
}
