/** Which time a map shows: one step, a part of the average year, or a statistic of the whole period. */

import { inputControl, selectControl } from "../../components/controls.js";
import { timeControl } from "../../components/time-control.js";
import { shortTimes } from "../../lib/format.js";
import { keyed, nothing } from "../../lib/lit.js";
import { getTable, word } from "../../lib/result.js";
import { LIMIT_KEYS } from "./controls.js";

/**
 * @typedef {import("../../lib/result.js").ResultPage} ResultPage
 * @typedef {import("../../lib/router.js").Params} Params
 */

const MONTHS = Array.from({ length: 12 }, (_, month) =>
  new Date(2001, month).toLocaleString("en", { month: "long" }),
);
const SEASONS = ["DJF", "MAM", "JJA", "SON"];
export const PERIOD_KEYS = ["period", "time", "day", "month", "season", "start", "end"];

/** `kind` names the period for `/limits`, and a part of the year for `/map`. @type {Record<string, { label: string, kind: string, part?: string }>} */
export const PERIODS = {
  time: { label: "One step", kind: "frame", part: "Time" },
  day: { label: "Average year", kind: "day_of_year", part: "Day of the year" },
  month: { label: "Monthly mean", kind: "month", part: "Month" },
  season: { label: "Seasonal mean", kind: "season", part: "Season" },
  mean: { label: "Whole-period mean", kind: "mean" },
  trend: { label: "Trend", kind: "trend" },
};

/** "02-15" of one of the server's labels. @param {string} stamp */
const dayOfYear = (stamp) => /-(\d\d-\d\d)/.exec(stamp)?.[1] ?? "";

/** The days, months and seasons that the data has. @param {ResultPage["result"]} result */
export function partsOfYear({ calendar, time }) {
  const stamps = calendar ? [...new Set(time.map(dayOfYear))].sort() : [];
  const months = new Set(stamps.map((stamp) => parseInt(stamp)));
  const seasons = new Set([...months].map((month) => Math.floor((month % 12) / 3)));
  return {
    // Monthly data has one stamp a month, which is no average year of days.
    day: stamps.length > months.size ? stamps : [],
    month: MONTHS.filter((_, index) => months.has(index + 1)),
    season: SEASONS.filter((_, index) => seasons.has(index)),
  };
}

/** The season of a seasonal mean. @param {ResultPage} page */
export const chosenSeason = (page) =>
  SEASONS.find((name) => name === page.get("season")) ?? partsOfYear(page.result).season[0];

/** @param {ResultPage} page */
export const bounds = (page) => ({
  start: page.get("start") ?? undefined,
  end: page.get("end") ?? undefined,
});

/** Typed bounds on the times that are used. @param {ResultPage} page */
export function boundControls(page) {
  const { time } = page.result;
  const [first, last] = [time[0], time[time.length - 1]].map(shortTimes(page.result));
  const size = first.length + 1;
  return [
    inputControl(page, { key: "start", label: "From", placeholder: first, size }),
    inputControl(page, { key: "end", label: "Until", placeholder: last, size }),
  ];
}

/** The query for one of a period's maps. @param {ResultPage} page @param {string} period @param {string} [part] @returns {Params} */
export function periodQuery(page, period, part) {
  if (period === "time") return { time: part };
  const { kind } = PERIODS[period];
  const value = period === "month" ? MONTHS.indexOf(part ?? "") + 1 : part;
  return { ...(part ? { [kind]: value } : { [word(page, "statistic")]: kind }), ...bounds(page) };
}

/**
 * Make it once, and draw its `choice()`, `bounds()` and `player()`. They are empty for maps with no time axis.
 * @param {ResultPage} page
 * @param {() => Promise<unknown>} [ready] What playback waits for.
 */
export function periodControls(page, ready) {
  const { time } = page.result;
  /** @type {Record<string, string[] | undefined>} */
  const parts = { time, ...partsOfYear(page.result) };
  const offered = Object.keys(PERIODS).filter((name) => time.length && parts[name]?.length !== 0);
  const options = offered.map((name) => [name, PERIODS[name].label]);
  const chosen = () => offered.find((name) => name === page.get("period")) ?? "time";
  /** @param {string[]} names */
  const byName = (names) => async (/** @type {string} */ text) =>
    names.find((name) => name.toUpperCase().startsWith(text.toUpperCase()));
  /** @type {Record<string, (text: string) => Promise<string | undefined>>} */
  const locators = {
    day: async (day_of_year) => dayOfYear((await getTable(page, "locate", { day_of_year })).time),
    month: byName(parts.month ?? []),
    season: byName(parts.season ?? []),
  };
  const players = new Map(
    offered.map((key) => [
      key,
      parts[key] &&
        timeControl(page, parts[key], { key, label: PERIODS[key].part, locate: locators[key], ready }),
    ]),
  );
  const player = () => players.get(chosen());
  const isAverage = () => chosen() !== "time";
  return {
    choice: () =>
      time.length
        ? selectControl(page, { key: "period", label: "Period", options, clears: LIMIT_KEYS })
        : nothing,
    bounds: () => (isAverage() ? boundControls(page) : nothing),
    player: () => keyed(chosen(), player()?.view()),
    playing: () => Boolean(player()?.playing()),
    isAverage,
    /** How many steps there are from the chosen one on: one for a statistic of the whole period. */
    left: () => (parts[chosen()]?.length || 1) - (player()?.index() ?? 0),
    /** The query for the chosen time, or for the one `ahead` steps later. */
    query(ahead = 0) {
      const all = parts[chosen()];
      return periodQuery(page, chosen(), all?.[((player()?.index() ?? 0) + ahead) % all.length]);
    },
    /** The query for colour limits that suit all of the period's maps. */
    limitsQuery: () => ({ kind: PERIODS[chosen()].kind, ...(isAverage() && bounds(page)) }),
  };
}
