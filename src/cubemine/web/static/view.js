// The view as a value: the requests that it makes, and the steps that change it.

const ROWS_PAGE = 50;
const PERIODS_PAGE = 400;
const COLUMNS_PAGE = 60;
const LONGEST_PAGE = 10_000;

/** @param {string[]} levels @returns {Axis} */
export const axisOf = (levels) => ({ levels, open: [], longer: [] });

/** @param {unknown} one @param {unknown} other */
export const same = (one, other) => JSON.stringify(one) === JSON.stringify(other);

/** @param {Cube} cube @param {string | undefined} name */
export const levelOf = (cube, name) => cube.levels.find((level) => level.name === name);

/**
 * Whether a level is a period of the facts' own date.
 * @param {Cube} cube
 * @param {string} name
 */
export function isPeriod(cube, name) {
  const level = levelOf(cube, name);
  return name === "time" || Boolean(level?.is_period && level.dimension === "time");
}

/**
 * The latest period, by the first level that has a few members.
 * @param {Cube} cube
 * @returns {View}
 */
export function firstView(cube) {
  const tops = cube.levels.filter((level) => !level.is_time && level.path.length === 1);
  const level = tops.find(({ size }) => size && size > 1 && size <= ROWS_PAGE) ?? tops[0] ?? levelOf(cube, "month");
  const money = cube.plain_measures.find((name) => /^(revenue|sales|amount|turnover)$/i.test(name));
  return {
    cube: cube.name,
    period: cube.latest ?? "",
    filters: [],
    trail: [],
    measures: [money ?? cube.plain_measures[0]],
    rows: axisOf(level ? [level.name] : []),
    columns: axisOf([]),
    sort: null,
    top: null,
    compare: cube.has_last_year,
    ask: null,
  };
}

/** A member as a filter spells it. @param {string[]} path */
export const spelled = (path) => path.join(" > ");

/** @param {Heading} heading @returns {Member[]} */
export const membersOf = ({ levels, path, names }) =>
  levels.map((level, place) => ({ level, key: path[place], name: names[place] }));

/**
 * The members drilled into, and then a cell's own.
 * @param {View} view
 * @param {Member[]} members
 */
export function pinned(view, members) {
  const all = [...view.trail.flatMap((step) => step.members), ...members];
  return all.filter((member, place) => all.findIndex((each) => same(each, member)) === place);
}

/** @param {View} view @param {Member[]} [members] @returns {{cube: string, where: Where[]}} */
export function sliceOf(view, members = []) {
  const where = [
    ...(view.period ? [{ level: "time", members: [view.period] }] : []),
    ...view.filters.map(({ names, ...filter }) => filter),
    ...pinned(view, members).map(({ level, key }) => ({ level, members: [key] })),
  ];
  return { cube: view.cube, where: where.map((each) => ({ ...each, keys_first: true })) };
}

/**
 * Last year needs a period to go back from.
 * @param {Cube} cube
 * @param {View} view
 */
export function canCompare(cube, view) {
  const levels = [...view.rows.levels, ...view.columns.levels, ...sliceOf(view).where.map(({ level }) => level)];
  return levels.some((name) => isPeriod(cube, name));
}

/** @param {Cube} cube @param {View} view */
export function pivotRequest(cube, view) {
  const compared = view.compare && canCompare(cube, view) ? cube.plain_measures : [];
  const columns = view.measures.flatMap((name) =>
    !compared.includes(name)
      ? [name]
      : view.columns.levels.length || view.measures.length > 2
        ? [name, `${name}.yoy`]
        : [name, `${name}.last_year`, `${name}.yoy`],
  );
  const byTime = view.rows.levels.length === 1 && levelOf(cube, view.rows.levels[0])?.is_time;
  return {
    ...sliceOf(view),
    measures: [...new Set(columns)],
    rows: { ...view.rows, page: byTime ? PERIODS_PAGE : ROWS_PAGE },
    columns: { ...view.columns, page: COLUMNS_PAGE },
    sort: view.sort?.measure && !columns.includes(view.sort.measure) ? null : view.sort,
    top: view.top,
  };
}

/** @param {Axis} axis @param {Path[]} paths @param {boolean} open @returns {Axis} */
export function withOpen(axis, paths, open) {
  const others = axis.open.filter(
    (each) => !paths.some((path) => same(path, open ? each : each.slice(0, path.length))),
  );
  return { ...axis, open: open ? [...others, ...paths] : others };
}

/**
 * Twice as many members under a heading.
 * @param {Axis} axis
 * @param {Heading} heading
 * @returns {Axis}
 */
export function withMore(axis, { path, listed }) {
  const count = Math.min(2 * listed, LONGEST_PAGE);
  return { ...axis, longer: [...axis.longer.filter((each) => !same(each.path, path)), { path, count }] };
}

/**
 * Keep a row's facts, and show what lies under it: its level's children, or else the next level on the rows.
 * @param {Cube} cube @param {View} view @param {Heading} row @returns {Partial<View> | null}
 */
export function drilledInto(cube, view, row) {
  if (!row.depth || row.is_other) return null;
  const child = levelOf(cube, row.levels.at(-1))?.child;
  const levels = [...(child ? [child] : []), ...view.rows.levels.filter((name) => !row.levels.includes(name))];
  if (!levels.length) return null;
  const trail = [...view.trail, { members: membersOf(row), rows: view.rows.levels }];
  return { trail, rows: axisOf([...new Set(levels)]), ask: null };
}

/**
 * Put a level on one side, before another if that is given, and take it off the other side.
 * @param {Cube} cube @param {View} view @param {Side} side @param {string} name @param {string} [before]
 * @returns {Partial<View>}
 */
export function placed(cube, view, side, name, before) {
  const other = side === "rows" ? "columns" : "rows";
  const levels = view[side].levels.filter((each) => each !== name);
  levels.splice(before && levels.includes(before) ? levels.indexOf(before) : levels.length, 0, name);
  // Years within one year would be a single heading.
  const isWithinOne = isPeriod(cube, name) && cube.periods[name.replace("time.", "")]?.includes(view.period);
  return {
    [side]: axisOf(levels),
    [other]: view[other].levels.includes(name)
      ? axisOf(view[other].levels.filter((each) => each !== name))
      : view[other],
    period: isWithinOne ? "" : view.period,
  };
}
