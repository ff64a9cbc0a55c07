/** Two jobs side by side, with one zoom, time and colour scale, and their difference. */

import { choiceControl, inputControl, selectControl } from "../components/old/controls.js";
import { followJob } from "../components/old/panel.js";
import { linkedMap } from "../components/map/linked.js";
import { saveMaps } from "../components/map/print.js";
import { downloadButtons } from "../components/figure.js";
import { attempt, empty } from "../components/states.js";
import { facts, table } from "../components/table.js";
import { count, number, sentence, units } from "../lib/format.js";
import { element, html, nodes } from "../lib/html.js";
import { distinguish, isActive, methodTitle, parametersOf } from "../lib/jobs.js";
import { exportButton } from "./maps/export.js";
import {
  dragControl,
  LIMIT_KEYS,
  limitControls,
  openField,
  quantity,
  QUANTITY_KEYS,
  quantityControls,
} from "./maps/field-page.js";
import { firstPlace } from "./maps/first-place.js";
import { frameStore, liveRegion } from "./maps/frames.js";
import { peerJobs } from "./maps/peers.js";
import { PERIOD_KEYS, periodControls } from "./maps/period.js";
import { pointSeries } from "./maps/point-series.js";
import { stippling } from "./maps/stippling.js";
import { compareMethods } from "./new/submit.js";

/** @typedef {import("../lib/jobs.js").Job} Job */

/** Only what differs between the two. @param {Job} a @param {Job} b */
function differences(a, b) {
  const [first, second] = [a, b].map(
    (job) =>
      /** @type {Record<string, unknown>} */ ({
        dataset: job.dataset_name,
        variable: job.flux,
        ...parametersOf(job),
        method: methodTitle(job.method),
      }),
  );
  const rows = Object.keys({ ...first, ...second })
    .map((name) => [sentence(name), String(first[name] ?? "–"), String(second[name] ?? "–")])
    .filter(([, one, other]) => one !== other);
  if (!rows.length) return html`<p class="muted">The two have the same parameters.</p>`;
  return table({ label: "Parameters that differ", columns: ["What differs", "A", "B"], rows });
}

/** @param {import("./maps/field-page.js").FieldPage} page */
function invitation({ job, canWrite }) {
  const { start, end } = job.parameters;
  const run = () => attempt(() => compareMethods({ dataset: job.dataset, flux: job.flux, start, end }, job));
  return html`<div class="card">
    ${empty(
      "Nothing to compare with yet",
      `${canWrite ? "Run" : "Ask a member to run"} the other methods on the same data. Their maps then appear beside this one.`,
      canWrite && html`<button type="button" class="primary" onclick=${run}>Compare methods</button>`,
    )}
  </div>`;
}

/** @param {import("../lib/page.js").JobPage} jobPage */
export default async function show(jobPage) {
  const [page, peers] = await Promise.all([openField(jobPage), peerJobs(jobPage)]);
  const { job } = page;
  const near = peers.find(({ dataset }) => dataset === job.dataset);
  if (near && !page.get("other")) page.set({ other: near.id }, { replace: true });
  const other = () => peers.find(({ id }) => id === page.get("other")) ?? near;
  const options = peers.map(({ id, label }) => [id, label]);
  const picker = selectControl(page, {
    key: "other",
    label: "B, to compare with",
    options: near ? options : [["", "Choose…"], ...options],
    fallback: "",
  });

  const frames = frameStore(page);
  const maps = [0, 1, 2].map(() => linkedMap(page, { height: 420 }));
  const [scores, parameters, progress] = [0, 1, 2].map(() => element`<div></div>`);
  const dots = stippling(page, frames);
  const live = liveRegion(
    page,
    html`<div class="sheet three">${maps}</div>
      ${dots.note}
      <div class="columns scores">${scores}${parameters}</div>`,
  );
  const period = periodControls(page, live.ready);
  const limits = limitControls(page);
  const choosePlace = firstPlace(page);
  const query = (ahead = 0) => ({ ...quantity(page), ...period.query(ahead) });
  const minus = () => ({ minus: other()?.id, absolute: page.get("difference") === "absolute" });
  /** @param {Job} b @returns {[string, import("./maps/period.js").MapQuery][]} */
  const requests = (b, ahead = 0) => [
    [job.id, query(ahead)],
    [b.id, query(ahead)],
    [job.id, { ...query(ahead), ...minus() }],
  ];

  live.follow(
    [...QUANTITY_KEYS, ...PERIOD_KEYS, ...LIMIT_KEYS, "other", "difference", "spread", "stipple"],
    async () => {
      const b = other();
      if (!b) return () => {};
      if (isActive(b)) Object.assign(b, await followJob(b, progress, page.signal));
      const { absolute } = minus();
      const asked = requests(b);

      const waiting = asked.map(([id, own]) =>
        Promise.all([frames.frame(id, own), frames.colours(id, own, period.kind())]),
      );
      if (period.playing()) for (const [id, own] of requests(b, 1)) frames.frame(id, own);
      await Promise.allSettled(waiting);
      // The difference goes first, because its refusal says best why two jobs do not match.
      const [[gap, gapColours], [first, firstColours], [second, secondColours]] = [
        await waiting[2],
        await waiting[0],
        await waiting[1],
      ];
      const stipple = await dots.load(asked[2][1]);
      return () => {
        choosePlace(gap);
        const both = [...firstColours.limits, ...secondColours.limits];
        const shared = {
          scale: firstColours.scale,
          limits: limits.apply([Math.min(...both), Math.max(...both)]),
        };
        const spread = Math.abs(page.number("spread") ?? 0);
        const [nameA, nameB] = distinguish([job, b]);
        const subtitle = `${first.title}, ${first.when}`;
        maps[0].show({ ...first, ...shared, title: `A: ${nameA}`, subtitle });
        maps[1].show({ ...second, ...shared, title: `B: ${nameB}`, subtitle });
        maps[2].show({
          ...gap,
          ...gapColours,
          ...(spread && { limits: [absolute ? 0 : -spread, spread] }),
          stipple,
          title: absolute ? "|A − B|" : "A − B",
          subtitle,
        });
        const { rmse, bias, correlation, cells } = gap.comparison ?? {};
        const amount = (/** @type {number | null | undefined} */ value) =>
          `${number(value)} ${units(gap.units)}`;
        scores.replaceChildren(
          html`<h2>Agreement, weighted by area</h2>
            ${facts({ RMSE: amount(rmse), "Bias (A − B)": amount(bias), Correlation: number(correlation, 4), Cells: count(cells ?? 0) })}`,
        );
      };
    },
  );

  /** @returns {import("./maps/export.js").Export[]} */
  const views = () => [
    { label: "The difference", job: job.id, route: "map", query: { ...query(), ...minus() } },
  ];
  const together = {
    PNG: () => saveMaps(maps, "png", "Comparison"),
    SVG: () => saveMaps(maps, "svg", "Comparison"),
  };
  const nothing = element`<div>${invitation(page)}</div>`;
  const comparison = element`<div class="stack">
    <div class="toolbar">
      ${choiceControl(page, { key: "difference", label: "Difference", options: { signed: "Signed", absolute: "Absolute" } })}
      ${limits.boxes}${inputControl(page, { key: "spread", label: "Difference to", type: "number", placeholder: "Auto" })}
      ${dragControl(page)}${dots.control}${exportButton(page, views)}
    </div>
    <section class="card stack" aria-label="Maps">
      <div class="row">${period.player}<div class="figure-tools end">${downloadButtons(together)}</div></div>
      ${progress}${live.element}
    </section>
    ${pointSeries(page, { peers: Promise.resolve(peers), also: () => other()?.id })}
  </div>`;
  page.watch(["other"], () => {
    const b = other();
    nothing.hidden = !(comparison.hidden = !b);
    if (b) parameters.replaceChildren(...nodes(differences(job, b)));
  });
  page.root.append(
    html`${peers.length > 0 && html`<div class="toolbar">${picker}${quantityControls(page)}${period.choice}${period.bounds}</div>`}
    ${nothing}${comparison}`,
  );
}
