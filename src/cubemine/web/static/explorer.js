// The main view: filters, headlines, the pivot with its chart, and the panel for questions about a cell.

import { useRef, useState } from "preact/hooks";
import { useAnswer } from "./api.js";
import { Chart } from "./chart.js";
import { Breadcrumbs, FilterBar, filterOn } from "./filters.js";
import { Headlines } from "./headlines.js";
import { OtherSides } from "./leaders.js";
import { Panel, questionsAbout } from "./panel.js";
import { Pivot } from "./pivot.js";
import { Shelves, Toolbar } from "./shelves.js";
import { Failure, html, Menu, Notes, Notice, Popup, Working } from "./ui.js";
import { drilledInto, firstView, membersOf, pivotRequest, withMore } from "./view.js";
import { measureTitle, memberName, splitMeasure, title } from "./words.js";

/** @typedef {{anchor: Element, row: Heading, column: Heading, measure: string}} Cell */

const OF_OTHER_PERIODS = /^(last_year|previous|ytd|rolling_)/;

/** @param {Exploring} props */
export function Explorer(props) {
  const { cube, view, go } = props;
  /** @type {Answer<Grid>} */
  const answer = useAnswer("pivot", pivotRequest(cube, view));
  // While the next table is on its way, a click on the last one means what that one showed.
  const shown = useRef(view);
  if (!answer.pending) shown.current = view;

  const failure = html`<${Failure} answer=${answer}>
    ${history.state && html`<button onClick=${() => history.back()}>Undo the last step</button>`}
    <button onClick=${() => go(firstView(cube))}>Start again</button>
  <//>`;
  return html`
    <div class="explorer">
      <${FilterBar} ...${props} />
      <${Headlines} ...${props} wait=${answer.pending} />
      <section class="card" aria-label="Pivot" aria-busy=${answer.pending}>
        <${Shelves} ...${props} />
        <div class="line toolbar"><${Breadcrumbs} ...${props} /><${Toolbar} ...${props} grid=${answer.data} /></div>
        <div class="results">
          ${answer.error && failure}
          ${answer.data && html`<${Results} ...${props} shown=${shown.current} grid=${answer.data} />`}
          ${answer.pending && html`<${Working} answer=${answer} />`}
        </div>
      </section>
      ${!answer.error && html`<${OtherSides} ...${props} wait=${answer.pending} />`}
    </div>
    ${view.ask && html`<${Panel} ...${props} ask=${view.ask} />`}
  `;
}

/** @param {Exploring & {shown: View, grid: Grid}} props */
function Results({ cube, view, go, shown, grid }) {
  const [cell, setCell] = useState(/** @type {Cell | null} */ (null));
  if (
    grid.rows.length === 1 &&
    grid.values[0].every((value) => !value) &&
    (grid.row_levels.length || grid.values[0][0] === null)
  ) {
    const isFiltered = view.filters.length + view.trail.length > 0;
    return html`<${Notice}
      heading="No facts here"
      text=${cube.rows ? "Nothing matches this period and these filters." : "This cube is empty. It fills when a load brings rows."}
    >
      ${isFiltered && html`<button onClick=${() => go({ filters: [], trail: [] })}>Clear the filters</button>`}
      ${view.period && html`<button onClick=${() => go({ period: "" })}>Show all time</button>`}
    <//>`;
  }

  /** @param {Heading} row */
  function drill(row) {
    const changes = drilledInto(cube, shown, row);
    if (changes) go(changes);
    return Boolean(changes);
  }
  const close = () => setCell(null);
  const cut = grid.columns.filter((column) => column.has_more);
  const isWide = grid.values[0].length > 5;
  return html`
    <div class="figures ${isWide ? "wide" : ""}">
      <div class="sheet">
        <${Notes} notes=${grid.notes} />
        <${Pivot} view=${view} go=${go} grid=${grid} drill=${drill} ask=${setCell} />
        ${cut.map(
          (column) =>
            html`<p class="line notes">
              Only the first ${column.listed} of ${title(grid.column_levels[column.depth]).toLowerCase()} are shown. The
              total is of all.
              <button onClick=${() => go({ columns: withMore(view.columns, column) })}>More columns</button>
            </p>`,
        )}
      </div>
      ${grid.chart && html`<${Chart} spec=${grid.chart} pick=${(/** @type {number} */ row) => drill(grid.rows[grid.charted[row]])} />`}
    </div>
    ${
      cell &&
      html`<${Popup} anchor=${cell.anchor} label="Ask about this cell" close=${close}>
        <${Menu} choices=${cellChoices({ cube, view: shown, go }, cell)} close=${close} />
      <//>`
    }
  `;
}

/** @param {Exploring} exploring @param {Cell} cell @returns {Choice[]} */
function cellChoices({ cube, view, go }, { row, column, measure }) {
  const { stem, suffix } = splitMeasure(measure);
  const names = [row, column].filter((each) => each.depth).map((each) => memberName(each.names.at(-1)));
  const group = [measureTitle(stem), ...names].join(" · ");
  const members = [...membersOf(row), ...membersOf(column)];
  // Last year's figure, or a running total, is not made of the facts of the cell's own period.
  const isOwn = !OF_OTHER_PERIODS.test(suffix ?? "");
  const offered = questionsAbout(cube).filter(({ kind }) => isOwn || kind === "forecast" || kind === "why");
  const questions = offered.map(({ kind, label, hint }) => ({
    group,
    label,
    hint,
    pick: () => go({ ask: { kind, members, measure: stem } }),
  }));
  const filters = [row, column]
    .filter((heading) => heading.depth)
    .flatMap((heading) =>
      [false, true].map((exclude) => ({
        group: "Filter",
        label: `${exclude ? "Leave out" : "Keep only"} ${memberName(heading.names.at(-1))}`,
        pick: () => go({ filters: [...view.filters, filterOn(cube, heading, exclude)] }),
      })),
    );
  return [...questions, ...filters];
}
