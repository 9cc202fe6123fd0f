// What things are called on the page.

/** @type {Record<string, string>} */
export const SUFFIXES = {
  last_year: "last year",
  yoy: "vs last year",
  previous: "period before",
  change: "vs period before",
  ytd: "year to date",
  rolling_3: "rolling 3",
  rolling_12: "rolling 12",
  share: "share of total",
  share_of_parent: "share of parent",
  rank: "rank",
  rank_in_parent: "rank in parent",
};

/** `order_value` is "Order value". @param {string} name */
export function title(name) {
  const words = name.replace(/[_.]/g, " ");
  return words.charAt(0).toUpperCase() + words.slice(1);
}

/** A measure without its suffix, and the suffix. @param {string} measure */
export function splitMeasure(measure) {
  const suffix = Object.keys(SUFFIXES).find((each) => measure.endsWith(`.${each}`));
  return { stem: suffix ? measure.slice(0, -suffix.length - 1) : measure, suffix };
}

/** @param {string} measure */
export function measureTitle(measure) {
  const { stem, suffix } = splitMeasure(measure);
  return suffix ? `${title(stem)}, ${SUFFIXES[suffix]}` : title(stem);
}

/** @param {string | undefined} name */
export const memberName = (name) => name || "(empty)";

/** @param {number} number */
export const counted = (number) => number.toLocaleString("en");

/** @param {string} day */
export const dayName = (day) => new Date(day).toLocaleDateString("en-GB", { dateStyle: "medium", timeZone: "UTC" });
