// The table's measure from every other side: over time, and by the leading members of each other dimension.

import { useAnswer } from "./api.js";
import { Chart } from "./chart.js";
import { filterOn } from "./filters.js";
import { html } from "./ui.js";
import { axisOf, levelOf, sliceOf } from "./view.js";
import { memberName, splitMeasure, title } from "./words.js";

const MOST_CARDS = 6;
const LEADERS = 6;
const LARGEST_LEVEL = 20_000;
const MOST_PERIODS = 400;

/**
 * For each hierarchy that is not in the table, its first level below those filtered on.
 * @param {Cube} cube
 * @param {View} view
 */
function otherLevels(cube, view) {
  const shown = [...view.rows.levels, ...view.columns.levels].map((name) => levelOf(cube, name)?.path[0]);
  const fixed = sliceOf(view).where.filter(({ members, exclude }) => members.length === 1 && !exclude);
  const free = cube.levels.filter(
    ({ name, path, is_time }) =>
      !is_time && !shown.includes(path[0]) && !fixed.some(({ level }) => levelOf(cube, level)?.path.includes(name)),
  );
  // A level of very many members would take a pass over the facts at every click.
  const firsts = free.filter(({ path }) => !free.some(({ name }) => name === path.at(-2)));
  return firsts.filter(({ size }) => size && size > 1 && size <= LARGEST_LEVEL).slice(0, MOST_CARDS);
}

/**
 * Days within a short period, and otherwise the finest of the longer periods that fits.
 * @param {Cube} cube
 * @param {View} view
 */
function trendLevel(cube, view) {
  if ([...view.rows.levels, ...view.columns.levels].some((name) => levelOf(cube, name)?.is_period)) return undefined;
  const labels = sliceOf(view).where.flatMap(({ members, exclude }) => (exclude ? [] : members));
  /** @param {string} level */
  const within = (level) => labels.some((label) => cube.periods[level]?.includes(label));
  const isShort =
    within("month") || within("week") || view.period.endsWith("days") || (cube.periods.month?.length ?? 9) < 4;
  const levels = within("day") ? [] : isShort ? ["day"] : ["month", "quarter", "year"];
  return levels.find((name) => cube.periods[name] && (isShort || cube.periods[name].length < MOST_PERIODS));
}

/** @typedef {Exploring & {level: string, wait: boolean}} Props */

/** @param {Props} props @param {number} page @returns {Answer<Grid>} */
function useGrid({ view, level, wait }, page) {
  const body = { ...sliceOf(view), measures: [splitMeasure(view.measures[0]).stem], rows: { levels: [level], page } };
  return useAnswer("pivot", body, { wait });
}

/** @param {Props} props */
function Trend(props) {
  const { data, pending } = useGrid(props, MOST_PERIODS);
  if (!data?.chart || data.rows.length < 3) return null;
  /** @param {number} row */
  const pick = (row) => props.go({ period: data.rows[data.charted[row]].path[0] });
  return html`<div class="card trend" aria-busy=${pending}>
    <${Chart} spec=${data.chart} tallest=${160} pick=${pick} />
  </div>`;
}

/** @param {Props} props */
function Leaders(props) {
  const { cube, view, go, level } = props;
  const { data, pending } = useGrid(props, LEADERS);
  if (!data || data.rows.length < 3) return null;
  const sizes = data.values.map(([value]) => Math.abs(Number(value)));
  const largest = Math.max(...sizes.slice(1));
  const lines = data.rows.map((row, place) => {
    const keep = () => go({ filters: [...view.filters, filterOn(cube, row, false)] });
    return (
      place > 0 &&
      html`<button
        class="plain"
        disabled=${pending}
        title=${`Keep only ${row.names.map(memberName).join(" › ")}`}
        style=${`--size: ${sizes[place] / largest}`}
        onClick=${keep}
      >
        <span>${memberName(row.names.at(-1))}</span><span>${data.shown[place][0]}</span>
      </button>`
    );
  });
  return html`<div class="card leaders" role="group" aria-label=${`Leaders by ${level}`} aria-busy=${pending}>
    <div class="line">
      <h3 class="spacer">
        ${title(data.row_levels[0])} ${data.rows[0].has_more && html`<span class="muted">top ${LEADERS}</span>`}
      </h3>
      <button class="plain muted" onClick=${() => go({ rows: axisOf([level]) })}>Put on rows</button>
    </div>
    ${lines}
  </div>`;
}

/** The cards `wait` for the table. @param {Exploring & {wait: boolean}} props */
export function OtherSides(props) {
  const trend = trendLevel(props.cube, props.view);
  return html`<section class="sides" aria-label="Other dimensions">
    ${trend && html`<${Trend} ...${props} level=${`time.${trend}`} />`}
    ${otherLevels(props.cube, props.view).map(({ name, path }) => html`<${Leaders} key=${path[0]} ...${props} level=${name} />`)}
  </section>`;
}
