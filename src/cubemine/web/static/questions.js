// Turn a cell into a request for each kind of mining, with the settings that the panel offers.

import { isPeriod, levelOf, pinned, sliceOf, spelled } from "./view.js";
import { title } from "./words.js";

/** @typedef {{name: string, label: string, value: string, options: string[][]}} Setting */
/** @typedef {{body: object, settings: Setting[], isTimeless?: boolean}} Mining */

const FORECAST_PERIODS = ["day", "week", "month", "quarter", "year"];

/**
 * @param {Ask} ask
 * @param {string} name
 * @param {string} label
 * @param {string} usual
 * @param {string[][]} options
 * @returns {Setting}
 */
const setting = (ask, name, label, usual, options) => ({ name, label, value: ask.options?.[name] ?? usual, options });

/** @param {(string | number)[]} values */
const plain = (values) => values.map((value) => [`${value}`]);

/** @param {Level[]} levels */
const named = (levels) => levels.filter((level) => !level.is_time).map(({ name }) => [name, title(name)]);

/**
 * The cell's slice, without the filters on some levels.
 * @param {View} view
 * @param {Ask} ask
 * @param {(level: string) => boolean} isLeftOut
 */
function sliceWithout(view, ask, isLeftOut) {
  const { cube, where } = sliceOf(view, ask.members);
  return { cube, where: where.filter(({ level }) => !isLeftOut(level)) };
}

/**
 * A forecast learns from all of a cell's history, whichever period is on show.
 * @param {Cube} cube
 * @param {View} view
 * @param {Ask} ask
 * @returns {Mining}
 */
function forecast(cube, view, ask) {
  const periods = FORECAST_PERIODS.filter((name) => cube.periods[name]);
  const horizon = setting(ask, "horizon", "Ahead", "3", plain([1, 3, 6, 12, 24]));
  const every = setting(ask, "every", "By", "", [["", "Usual period"], ...plain(periods)]);
  const slice = sliceWithout(view, ask, (level) => isPeriod(cube, level));
  const body = { ...slice, measure: ask.measure, horizon: Number(horizon.value), every: every.value || null };
  return { body, settings: [horizon, every], isTimeless: true };
}

/**
 * A period with the others of its length, and how many of those back the one before it is.
 * "Last 3 months" becomes a range.
 * @param {Cube} cube
 * @param {string} label
 */
function amongSiblings(cube, label) {
  const [, count, unit] = label.match(/^last (\d+) (\w+)s$/) ?? [];
  const [units, step] = [cube.periods[unit], Math.min(Number(count), cube.periods[unit]?.length)];
  if (!units) {
    return { label, siblings: Object.values(cube.periods).find((each) => each.includes(label)) ?? [], step: 1 };
  }
  const siblings = units.slice(step - 1).map((last, place) => `${units[place]}..${last}`);
  return { label: siblings[siblings.length - 1], siblings, step };
}

/**
 * The cell's narrowest period, which is the one of which the data holds the most.
 * @param {Cube} cube
 * @param {View} view
 * @param {Ask} ask
 */
function periodOf(cube, view, ask) {
  const periods = sliceOf(view, ask.members)
    .where.filter((each) => isPeriod(cube, each.level) && !each.exclude && each.members.length === 1)
    .map(({ members: [label] }) => amongSiblings(cube, label));
  /** A day too old to be listed has no siblings. @param {(typeof periods)[number]} period */
  const narrowness = ({ label, siblings, step }) =>
    /^\d{4}-\d\d-\d\d$/.test(label) ? Infinity : (siblings.length + step - 1) / step;
  const narrowest = periods.findLast((one) => periods.every((other) => narrowness(other) <= narrowness(one)));
  const latest =
    cube.latest ??
    Object.values(cube.periods)
      .find((each) => each.length > 1)
      ?.at(-1);
  return narrowest ?? amongSiblings(cube, latest ?? "");
}

/**
 * Against the same period last year, or else the one before.
 * @param {Cube} cube
 * @param {View} view
 * @param {Ask} ask
 * @returns {Mining}
 */
function why(cube, view, ask) {
  const { label, siblings, step } = periodOf(cube, view, ask);
  const lastYear = label.replace(/\d{4}/g, (year) => `${Number(year) - 1}`);
  const earlier = siblings.includes(lastYear) ? lastYear : (siblings[siblings.indexOf(label) - step] ?? lastYear);
  const options = plain(siblings.toReversed());
  const [before, after] = [
    setting(ask, "before", "From", earlier, options),
    setting(ask, "after", "To", label, options),
  ];
  const slice = sliceWithout(view, ask, (level) => isPeriod(cube, level));
  return {
    body: { ...slice, measure: ask.measure, before: before.value, after: after.value },
    settings: [before, after],
    isTimeless: true,
  };
}

/**
 * A slice of one product would hold nothing else, so a cell's product starts the rules instead.
 * @param {Cube} cube
 * @param {View} view
 * @param {Ask} ask
 * @returns {Mining}
 */
function rules(cube, view, ask) {
  const options = named(cube.levels);
  const usual = cube.item_level ?? options[0]?.[0];
  const dimension = levelOf(cube, ask.options?.level ?? usual)?.dimension;
  const items = pinned(view, ask.members).filter(({ level }) => levelOf(cube, level)?.dimension === dimension);
  const item = items.at(-1);
  const level = setting(ask, "level", "Items", item?.level ?? usual, options);
  const start = items.find((each) => each.level === level.value);
  const slice = sliceWithout(view, ask, (name) => Boolean(start) && items.some((each) => each.level === name));
  const path = levelOf(cube, level.value)?.path.flatMap((name) => items.find((each) => each.level === name)?.key ?? []);
  // Without a key of its own, an item is told from its namesakes by its path.
  const antecedent = start ? [start.key === start.name ? `${start.name} (${spelled(path ?? [])})` : start.key] : [];
  return { body: { ...slice, level: level.value, antecedent }, settings: [level] };
}

/** @param {Cube} cube @param {View} view @param {Ask} ask @returns {Mining} */
function clusters(cube, view, ask) {
  const fixed = pinned(view, ask.members).map(({ level }) => level);
  const levels = cube.levels.filter(({ name, is_time }) => !is_time && !fixed.includes(name));
  const usual =
    levels.find(({ name }) => name === "customer") ??
    levels.toSorted((one, other) => (other.size ?? 0) - (one.size ?? 0))[0];
  const level = setting(ask, "level", "Group", usual?.name ?? "", named(cube.levels));
  const k = setting(ask, "k", "Segments", "", [["", "Best"], ...plain([2, 3, 4, 5, 6, 8, 10])]);
  const on = setting(ask, "on", "By", "", [
    ["", "All measures"],
    ["shown", "Those in the table"],
  ]);
  const body = {
    ...sliceOf(view, ask.members),
    level: level.value,
    k: Number(k.value) || null,
    on: on.value ? view.measures : [],
  };
  return { body, settings: [level, on, k] };
}

export const MINING = { forecast, why, rules, clusters };
