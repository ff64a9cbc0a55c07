/** Two jobs of one kind side by side, with one zoom, time and colour scale, and their difference. */

import { choiceControl, inputControl, selectControl } from "../components/controls.js";
import { followJob } from "../components/job-status.js";
import { sheetDownloads } from "../components/map.js";
import { linkedMap } from "../components/map/linked.js";
import { attempt, empty, outcome } from "../components/states.js";
import { facts, table } from "../components/table.js";
import { count, number, sentence, units } from "../lib/format.js";
import { distinguish, methodOf, parametersOf } from "../lib/jobs.js";
import { html, nothing } from "../lib/lit.js";
import { href } from "../lib/router.js";
import {
  colourLimits,
  dragControl,
  styleControls,
  quantity,
  quantityControls,
  quantityKeys,
  stippleControl,
} from "./maps/controls.js";
import { exportButton } from "./maps/export.js";
import { frameStore, liveLoad } from "./maps/frames.js";
import { peerJobs } from "./maps/peers.js";
import { PERIOD_KEYS, periodControls } from "./maps/period.js";
import { placePanel } from "./maps/place.js";
import { startInTheMiddle } from "./maps/point.js";
import { regridOffer } from "./maps/regrid.js";
import { compareMethods } from "./new/submit.js";

/**
 * @typedef {import("../lib/jobs.js").Job} Job
 * @typedef {import("../lib/result.js").ResultPage} ResultPage
 */

/** Only what differs between the two. @param {Job} a @param {Job} b */
function differences(a, b) {
  const [first, second] = [a, b].map(
    (job) =>
      /** @type {Record<string, unknown>} */ ({
        dataset: job.dataset_name,
        variable: job.flux,
        ...parametersOf(job),
        method: methodOf(job),
      }),
  );
  const rows = Object.keys({ ...first, ...second })
    .map((name) => [sentence(name), String(first[name] ?? "–"), String(second[name] ?? "–")])
    .filter(([, one, other]) => one !== other);
  if (!rows.length) return html`<p class="muted">The two have the same parameters.</p>`;
  return table({ label: "Parameters that differ", columns: ["What differs", "A", "B"], rows });
}

/** @param {ResultPage} page */
function invitation({ job, canWrite }) {
  const { dataset, flux, method, parameters } = job;
  const { start, end } = parameters;
  const run = () => attempt(() => compareMethods({ dataset, flux, start, end }, job));
  const [what, action] =
    job.kind === "field"
      ? [
          "the other methods on the same data",
          html`<button type="button" class="primary" @click=${run}>Compare methods</button>`,
        ]
      : [
          "this job with other parameters",
          html`<a class="button primary" href=${href("/new", { dataset, flux, method, from: job.id })}
            >Run another</a
          >`,
        ];
  const text = `${canWrite ? "Run" : "Ask a member to run"} ${what}. The maps then appear side by side.`;
  return html`<div class="card">${empty("Nothing to compare with yet", text, canWrite && action)}</div>`;
}

/** @param {import("../lib/api.js").Schemas["FieldMap"]["comparison"]} comparison @param {string} unit */
function agreement(comparison, unit) {
  const { rmse, bias, correlation, cells } = comparison ?? {};
  const amount = (/** @type {number | null | undefined} */ value) => `${number(value)} ${units(unit)}`;
  return html`<div>
    <h2>Agreement, weighted by area</h2>
    ${facts({ RMSE: amount(rmse), "Bias (A − B)": amount(bias), Correlation: number(correlation, 4), Cells: count(cells ?? 0) })}
  </div>`;
}

/** @param {ResultPage} page */
export default async function show(page) {
  const { job } = page;
  const peers = await peerJobs(page);
  const near = peers.find(({ dataset }) => dataset === job.dataset);
  if (near && !page.get("other")) page.set({ other: near.id }, { replace: true });
  const other = () => peers.find(({ id }) => id === (page.get("other") ?? near?.id));
  const options = () => [
    ...(other() ? [] : [[page.get("other") ?? "", "Choose…"]]),
    ...peers.map(({ id, label }) => [id, label]),
  ];

  let finished = Promise.resolve();
  const waiting = page.load(["other"], (signal, showProgress) => {
    const b = other();
    return (finished = b
      ? followJob(b, showProgress, signal).then((ended) => void Object.assign(b, ended))
      : Promise.resolve());
  });
  const frames = frameStore(page);
  const period = periodControls(page, () => live.ready());
  const query = (ahead = 0) => ({ ...quantity(page), ...period.query(ahead) });
  const minus = () => ({
    minus: other()?.id,
    absolute: page.get("difference") === "absolute",
    ratio: page.get("difference") === "ratio",
  });

  async function load() {
    const b = other();
    if (!b) return null;
    const [own, next, subtracting] = [query(), query(1), minus()];
    const forLimits = { ...quantity(page), ...period.limitsQuery() };
    await Promise.allSettled([finished]);
    if (b !== other()) return null;
    /** @param {string} id @param {object} [more] */
    async function map(id, more) {
      const loading = Promise.all([
        frames.frame({ ...own, ...more }, id),
        frames.colours({ ...forLimits, ...more }, id),
      ]);
      if (period.playing()) frames.frame({ ...next, ...more }, id);
      const [frame, colours] = await loading;
      return { ...frame, ...colours };
    }
    const maps = [map(job.id, subtracting), map(job.id), map(b.id)];
    const [subtracted] = await Promise.allSettled(maps);
    if (subtracted.status === "rejected" && /different grids/.test(subtracted.reason?.message)) {
      const offer = await regridOffer(page, b);
      if (offer) return { offer, gap: undefined, limits: undefined };
    }
    // The difference goes first, because its refusal says best why two jobs do not match.
    const [gap, first, second] = [await maps[0], await maps[1], await maps[2]];
    const both = [...first.limits, ...second.limits];
    const stipple = await frames.stipple({ ...own, ...subtracting, ratio: false });
    return {
      offer: undefined,
      b,
      gap,
      first,
      second,
      stipple,
      ...subtracting,
      limits: [Math.min(...both), Math.max(...both)],
    };
  }

  /** @param {Awaited<ReturnType<typeof load>>} answer */
  function draw(answer) {
    if (!answer) return nothing;
    if (answer.offer) return answer.offer();
    const { b, gap, first, second, stipple, absolute, ratio, limits } = answer;
    const subtitle = (/** @type {typeof first} */ { title, when }) =>
      [title, when].filter(Boolean).join(", ");
    const shared = { scale: first.scale, limits: colourLimits(page, limits) };
    const spread = Math.abs(page.number("spread") ?? 0);
    const [nameA, nameB] = distinguish([job, b]);
    const maps = [
      { ...first, ...shared, title: `A: ${nameA}`, subtitle: subtitle(first) },
      { ...second, ...shared, title: `B: ${nameB}`, subtitle: subtitle(second) },
      {
        ...gap,
        limits: spread
          ? [
              absolute ? 0 : ratio ? Math.min(spread, 1 / spread) : -spread,
              ratio ? Math.max(spread, 1 / spread) : spread,
            ]
          : gap.limits,
        stipple,
        title: absolute ? "|A − B|" : ratio ? "A ÷ B" : "A − B",
        subtitle: subtitle({ ...gap, title: first.title === second.title ? first.title : "" }),
      },
    ];
    return html`<div class="sheet three">${maps.map((frame) => linkedMap(page, frame, { height: 420 }))}</div>
      ${stipple ? html`<small>${stipple.note}</small>` : nothing}
      <div class="columns scores">${agreement(gap.comparison, first.units)}${differences(job, b)}</div>`;
  }

  const live = liveLoad(
    page,
    [...quantityKeys(page), ...PERIOD_KEYS, "other", "difference", "stipple"],
    load,
    ({ gap }) => gap && startInTheMiddle(page, gap),
  );
  const place = placePanel(page, { peers: Promise.resolve(peers), also: () => other()?.id });
  const views = () => [{ label: "The difference", table: "map", query: { ...query(), ...minus() } }];

  const comparison = () =>
    html`<div class="toolbar">
        ${choiceControl(page, { key: "difference", label: "Difference", options: { signed: "Signed", absolute: "Absolute", ratio: "Ratio" }, clears: ["spread"] })}
        ${inputControl(page, { key: "spread", label: "Difference to", type: "number", placeholder: "Auto" })}
        ${dragControl(page)}${stippleControl(page, period.isAverage())}${styleControls(page, live.value()?.limits)}${exportButton(page, views)}
      </div>
      <section class="card stack" aria-label="Maps">
        <div class="row player">
          ${period.player()}${live.value()?.gap ? sheetDownloads("Comparison") : nothing}
        </div>
        ${outcome(waiting, () => live.view(draw))}
      </section>
      ${place()}`;

  const choices = () =>
    html`<div class="toolbar">
      ${selectControl(page, { key: "other", label: "B, to compare with", options: options(), fallback: "" })}
      ${quantityControls(page)}${period.choice()}${period.bounds()}
    </div>`;
  return () =>
    html`${peers.length ? choices() : nothing}${other() ? comparison() : page.get("other") ? html`<div class="card">${empty("Job B is gone", "It was deleted. Choose another.")}</div>` : invitation(page)}`;
}
