/** Which time a map shows: one step, a part of the average year, or a statistic of the whole period. */

import { inputControl, selectControl } from "../../components/old/controls.js";
import { timeControl } from "../../components/time-control.js";
import { element } from "../../lib/html.js";
import { LIMIT_KEYS } from "./field-page.js";

/**
 * @typedef {import("./field-page.js").FieldPage} FieldPage
 * @typedef {NonNullable<import("../../lib/api.js").Routes["/jobs/{job_id}/map"]["get"]["parameters"]["query"]>} MapQuery
 * @typedef {"frame" | "day_of_year" | "month" | "season" | "mean" | "trend"} Kind
 */

export const MONTHS = Array.from({ length: 12 }, (_, month) =>
  new Date(2001, month).toLocaleString("en", { month: "long" }),
);
const SEASONS = ["DJF", "MAM", "JJA", "SON"];
export const PERIOD_KEYS = ["period", "time", "day", "month", "season", "start", "end"];

/** The days, months and seasons that the data has. @param {FieldPage["axes"]} axes */
export function partsOfYear({ calendar, time }) {
  const stamps = calendar
    ? [...new Set(time.map((stamp) => /-(\d\d(-\d\d)?)/.exec(stamp)?.[1] ?? ""))].sort()
    : [];
  const months = new Set(stamps.map((stamp) => parseInt(stamp)));
  const seasons = new Set([...months].map((month) => Math.floor((month % 12) / 3)));
  return {
    // Monthly data has one stamp a month, which is no average year of days.
    day: stamps.length > months.size ? stamps : [],
    month: MONTHS.filter((_, index) => months.has(index + 1)),
    season: SEASONS.filter((_, index) => seasons.has(index)),
  };
}

/** @type {Record<string, { label: string, kind: Kind, query: (part: string) => MapQuery }>} */
export const PERIODS = {
  time: { label: "One step", kind: "frame", query: (time) => ({ time }) },
  day: { label: "Average year", kind: "day_of_year", query: (day_of_year) => ({ day_of_year }) },
  month: { label: "Monthly mean", kind: "month", query: (name) => ({ month: MONTHS.indexOf(name) + 1 }) },
  season: { label: "Seasonal mean", kind: "season", query: (season) => /** @type {MapQuery} */ ({ season }) },
  mean: { label: "Whole-period mean", kind: "mean", query: () => ({ statistic: "mean" }) },
  trend: { label: "Trend", kind: "trend", query: () => ({ statistic: "trend" }) },
};

/** Typed bounds on the times that are used. @param {FieldPage} page */
export function boundControls(page) {
  const { time } = page.axes;
  const size = time[0].length + 1;
  return [
    inputControl(page, { key: "start", label: "From", placeholder: time[0], size }),
    inputControl(page, { key: "end", label: "Until", placeholder: time.at(-1), size }),
  ];
}

/** @param {FieldPage} page */
export const bounds = (page) => ({
  start: page.get("start") ?? undefined,
  end: page.get("end") ?? undefined,
});

/**
 * Make this before anything that watches `PERIOD_KEYS`.
 * @param {FieldPage} page
 * @param {() => Promise<unknown>} [ready] What playback waits for.
 */
export function periodControls(page, ready) {
  /** @type {Record<string, string[] | undefined>} */
  const parts = { time: page.axes.time, ...partsOfYear(page.axes) };
  const offered = Object.keys(PERIODS).filter((name) => parts[name]?.length !== 0);
  const chosen = () => offered.find((name) => name === page.get("period")) ?? "time";
  const player = element`<div class="player"></div>`;
  const limits = boundControls(page);
  /** @type {import("../../components/time-control.js").TimeControl | undefined} */
  let control;
  page.watch(["period"], (until) => {
    const key = chosen();
    const label = { day: "Day of the year", month: "Month", season: "Season" }[key];
    control = parts[key] && timeControl(page, parts[key], { key, label, ready, until });
    player.replaceChildren(control ?? "");
    player.hidden = !control;
    for (const box of limits) box.hidden = key === "time";
  });
  const options = offered.map((name) => [name, PERIODS[name].label]);
  return {
    choice: selectControl(page, {
      key: "period",
      label: "Period",
      options,
      clears: [...LIMIT_KEYS, "spread"],
    }),
    bounds: limits,
    player,
    kind: () => PERIODS[chosen()].kind,
    playing: () => Boolean(control?.playing),
    /** The query for the chosen time, or for the one `ahead` steps later. @returns {MapQuery} */
    query(ahead = 0) {
      const all = parts[chosen()] ?? [""];
      const part = all[((control?.index ?? 0) + ahead) % all.length];
      return { ...PERIODS[chosen()].query(part), ...(chosen() !== "time" && bounds(page)) };
    },
  };
}
