// The pivot table. It is one stop for Tab; the arrows move within it, Enter acts, and Space opens or closes.

import { html, Icon } from "./ui.js";
import { membersOf, same, withMore, withOpen } from "./view.js";
import { measureTitle, memberName, splitMeasure, SUFFIXES, title } from "./words.js";

/** @typedef {Pick<Exploring, "view" | "go"> & {grid: Grid}} Props */

/** @type {Record<string, number[]>} */
const MOVES = {
  ArrowUp: [-1, 0],
  ArrowDown: [1, 0],
  ArrowLeft: [0, -1],
  ArrowRight: [0, 1],
  PageUp: [-15, 0],
  PageDown: [15, 0],
  Home: [0, -Infinity],
  End: [0, Infinity],
};
const CHANGES = ["yoy", "change"];

/** @template T @param {ArrayLike<T>} items @param {number} place */
const nearest = (items, place) => items[Math.max(0, Math.min(place, items.length - 1))];

/** @param {KeyboardEvent} event */
function onKeyDown(event) {
  const table = /** @type {HTMLTableElement} */ (event.currentTarget);
  const cell = /** @type {HTMLElement} */ (event.target).closest("td, th");
  const move = MOVES[event.key];
  if (event.altKey || !(move || event.key === "Enter" || event.key === " ")) return;
  event.preventDefault();
  if (!(cell instanceof HTMLTableCellElement)) return table.tBodies[0].rows[0].cells[0].focus();
  if (!move) return ((event.key === " " && cell.querySelector("button")) || cell).click();
  const row = nearest(table.rows, /** @type {HTMLTableRowElement} */ (cell.parentElement).rowIndex + move[0]);
  nearest(row.cells, cell.cellIndex + move[1]).focus();
}

/** @param {Props & {side: Side, heading: Heading}} props */
function Opener({ view, go, side, heading }) {
  if (!heading.can_open) return side === "rows" && heading.depth > 0 && html`<span class="opener"></span>`;
  const isOpen = heading.listed > 0;
  /** @param {Event} event */
  function toggle(event) {
    event.stopPropagation();
    /** @type {HTMLElement} */ (event.currentTarget).closest("th")?.focus();
    go({ [side]: withOpen(view[side], [heading.path], !isOpen) });
  }
  const label = `${isOpen ? "Collapse" : "Expand"} ${memberName(heading.names.at(-1))}`;
  return html`<button class="plain opener" tabindex="-1" aria-label=${label} onClick=${toggle}>
    <${Icon} name=${isOpen ? "down" : "right"} />
  </button>`;
}

/**
 * What a header needs in order to sort the rows.
 * @param {Props} props
 * @param {string | null} measure
 * @param {Path} column
 */
function sorting({ view, go }, measure, column) {
  const isSorted = view.sort && view.sort.measure === measure && same(view.sort.column, column);
  const descending = isSorted ? !view.sort?.descending : Boolean(measure);
  return {
    "aria-sort": isSorted ? (descending ? "ascending" : "descending") : undefined,
    class: "sorts",
    tabindex: -1,
    onClick: () => go({ sort: { measure, descending, column } }),
  };
}

/** @param {Props} props */
function Head(props) {
  const { grid } = props;
  const { columns, measures } = grid;
  const deepest = Math.max(...columns.map(({ depth }) => depth));
  const namesMeasures = measures.length > 1 || !deepest;
  /** @param {Heading} column */
  const sorts = (column) => (namesMeasures ? { tabindex: -1 } : sorting(props, measures[0], column.path));

  const uses = columns.map(({ depth, names }) => depth === 1 && names.at(-1));
  /** Two Springfields side by side are told apart by their parents. @param {Heading} column */
  const namesake = ({ depth, names }) =>
    depth === 1 &&
    names.length > 1 &&
    uses.indexOf(names.at(-1)) !== uses.lastIndexOf(names.at(-1)) &&
    html`<small>${memberName(names.at(-2))}</small>`;

  const lines = Array.from({ length: deepest }, (_, above) =>
    columns.map((column, place) => {
      if (column.depth === above && column.listed) {
        return html`<th ...${sorts(column)} colspan=${measures.length} rowspan=${deepest - above}>Total</th>`;
      }
      if (column.depth !== above + 1) return null;
      const next = columns.findIndex((each, later) => later > place && each.depth <= column.depth);
      const width = ((next < 0 ? columns.length : next) - place) * measures.length;
      return html`<th
        ...${column.listed ? { tabindex: -1, class: "spans" } : sorts(column)}
        colspan=${width}
        rowspan=${column.listed ? 1 : deepest - above}
        title=${column.names.join(" › ")}
      >
        <${Opener} ...${props} side="columns" heading=${column} />${memberName(column.names.at(-1))}${namesake(column)}
      </th>`;
    }),
  );
  if (namesMeasures) {
    const texts = measures.map((measure) => {
      const { stem, suffix } = splitMeasure(measure);
      return suffix && measures.includes(stem) ? title(SUFFIXES[suffix]) : measureTitle(measure);
    });
    lines.push(
      columns.flatMap(({ path }) =>
        measures.map(
          (measure, place) =>
            html`<th ...${sorting(props, measure, path)} title=${measureTitle(measure)}>${texts[place]}</th>`,
        ),
      ),
    );
  }
  const levels = grid.row_levels.slice(0, Math.max(...grid.rows.map(({ depth }) => depth))).map(title);
  const corner = html`<th ...${sorting(props, null, [])} class="sorts corner" rowspan=${lines.length}>
    ${levels.join(" › ")}
  </th>`;
  return html`<thead>
    ${lines.map(
      (cells, place) =>
        html`<tr>
          ${!place && corner}${cells}
        </tr>`,
    )}
  </thead>`;
}

/** For each depth of column, the largest size among the first measure's figures. @param {Grid} grid */
function largestFigures({ rows, columns, values, measures }) {
  /** @type {number[]} */
  const largest = [];
  for (const figures of values.filter((_, place) => place && !rows[place].is_other)) {
    columns.forEach(({ depth }, place) => {
      largest[depth] = Math.max(largest[depth] ?? 0, Math.abs(Number(figures[place * measures.length])));
    });
  }
  return largest;
}

/**
 * Ancestors tell two Springfields apart, unless a row above or the drill-down already names them.
 * @param {Heading} row
 * @param {Heading} parent
 * @param {View} view
 */
function context(row, parent, view) {
  const known = [...parent.levels, ...view.trail.flatMap((step) => step.members.map(({ level }) => level))];
  return row.is_other
    ? ""
    : row.names
        .slice(0, -1)
        .filter((_, place) => !known.includes(row.levels[place]))
        .map(memberName)
        .join(" › ");
}

/** @param {Props & {drill(row: Heading): boolean, ask(cell: import("./explorer.js").Cell): void}} props */
export function Pivot({ drill, ask, ...props }) {
  const { view, go, grid } = props;
  const { rows, columns, measures } = grid;
  const largest = largestFigures(grid);
  const isChange = measures.map((measure) => CHANGES.includes(splitMeasure(measure).suffix ?? ""));

  /** @param {Heading} row @param {number} down */
  const figures = (row, down) =>
    grid.shown[down].map((text, place) => {
      const column = columns[Math.floor(place / measures.length)];
      const which = place % measures.length;
      const value = Number(grid.values[down][place]);
      const isShaded = !which && value && row.depth && !row.is_other && (column.depth || columns.length === 1);
      const classes = [
        isShaded && (column.depth ? "heat" : "bar"),
        isShaded && value < 0 && "negative",
        isChange[which] && value && (value > 0 ? "up" : "down"),
        column.listed && "total",
        !which && "first",
        view.ask?.measure === measures[which] && same(view.ask.members, [row, column].flatMap(membersOf)) && "asked",
      ];
      const style = isShaded ? `--size: ${Math.abs(value) / largest[column.depth]}` : undefined;
      return html`<td tabindex="-1" class=${classes.filter(Boolean).join(" ")} style=${style}>
        ${isChange[which] && value > 0 ? `+${text}` : text}
      </td>`;
    });

  /** @param {Heading} row */
  const clicked = (row) => (/** @type {Event} */ event) => {
    const anchor = /** @type {HTMLElement} */ (event.target).closest("td, th");
    if (!(anchor instanceof HTMLTableCellElement) || row.is_other) return;
    // The cell that has the focus is about to go.
    if (!anchor.cellIndex && drill(row)) return anchor.closest("table")?.focus({ preventScroll: true });
    const place = Math.max(anchor.cellIndex - 1, 0);
    ask({
      anchor,
      row,
      column: columns[Math.floor(place / measures.length)],
      measure: measures[place % measures.length],
    });
  };

  /** @type {unknown[]} */
  const lines = [];
  /** @type {Heading[]} */
  const above = [];
  /** End the headings down to a depth, each with a line for the members that it does not list. @param {number} depth */
  function endHeadings(depth) {
    for (const parent of above
      .splice(depth)
      .reverse()
      .filter((each) => each.has_more)) {
      const more = () => go({ rows: withMore(view.rows, parent) });
      lines.push(
        html`<tr key=${`more ${JSON.stringify(parent.path)}`} class="more" style=${`--depth: ${parent.depth + 1}`}>
          <th tabindex="-1" onClick=${more}><span class="opener"></span>Show more</th>
          <td colspan=${grid.shown[0].length}></td>
        </tr>`,
      );
    }
  }
  rows.forEach((row, down) => {
    endHeadings(row.depth);
    const isOpen = row.can_open ? row.listed > 0 : undefined;
    const classes = [row.depth ? row.listed && "open" : "grand", row.is_other && "other"].filter(Boolean).join(" ");
    lines.push(
      html`<tr
        key=${JSON.stringify([row.path, row.is_other])}
        class=${classes}
        style=${`--depth: ${row.depth}`}
        aria-level=${row.depth + 1}
        aria-expanded=${isOpen}
        onClick=${clicked(row)}
      >
        <th scope="row" tabindex="-1" title=${row.names.join(" › ")}>
          <${Opener} ...${props} side="rows" heading=${row} />
          <span class="name">${row.depth ? memberName(row.names.at(-1)) : "Total"}</span>
          ${row.depth > 0 && html`<small>${context(row, above[row.depth - 1], view)}</small>`}
        </th>
        ${figures(row, down)}
      </tr>`,
    );
    above.push(row);
  });
  endHeadings(0);

  return html`<div class="scroller">
    <table class="pivot" role="treegrid" aria-label="Figures" tabindex="0" onKeyDown=${onKeyDown}>
      <${Head} ...${props} />
      <tbody>
        ${lines}
      </tbody>
    </table>
  </div>`;
}
