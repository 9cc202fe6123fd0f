// Choose the pivot's rows, columns and measures.

import { Download } from "./tables.js";
import { Dropdown, html, Icon, IconButton, Select } from "./ui.js";
import { axisOf, canCompare, levelOf, pivotRequest, placed, withOpen } from "./view.js";
import { counted, measureTitle, splitMeasure, SUFFIXES, title } from "./words.js";

const LEVEL = "application/x-cubemine-level";
const TOPS = [5, 10, 20, 50];

/** @param {Level[]} levels @param {(name: string) => void} pick @returns {Choice[]} */
export const levelChoices = (levels, pick) =>
  levels.map(({ name, group, size }) => ({
    label: title(name),
    group: title(group),
    hint: size ? counted(size) : "",
    pick: () => pick(name),
  }));

/** @param {{label: string, choices?: Choice[], content?: unknown, remove?(): void, children: unknown}} props */
export const Chip = ({ label, choices, content, remove, children, ...rest }) =>
  html`<span class="chip" ...${rest}>
    <${Dropdown} class="plain" label=${label} choices=${choices} content=${content}>${children}<//>
    ${remove && html`<${IconButton} icon="close" label=${`Remove ${label}`} onClick=${remove} />`}
  </span>`;

/** @param {Exploring & {side: Side}} props */
function LevelShelf({ cube, view, go, side }) {
  const { levels } = view[side];
  const other = side === "rows" ? "columns" : "rows";
  /** @param {Side} to @param {string} name @param {string} [before] */
  const place = (to, name, before) => go(placed(cube, view, to, name, before));
  /** @param {string} name @param {string[]} others */
  const replace = (name, others) =>
    go({ [side]: axisOf([...new Set(levels.flatMap((each) => (each === name ? others : [each])))]) });
  /** @param {string} [before] */
  const dropping = (before) => ({
    onDragOver: (/** @type {DragEvent} */ event) => event.dataTransfer?.types.includes(LEVEL) && event.preventDefault(),
    onDrop(/** @type {DragEvent} */ event) {
      event.stopPropagation();
      const name = event.dataTransfer?.getData(LEVEL);
      if (name && name !== before) place(side, name, before);
    },
  });

  const chips = levels.map((name, position) => {
    const child = levelOf(cube, name)?.child;
    const parent = cube.levels.find((level) => level.child === name)?.name;
    const choices = [
      child && { label: `Drill down to ${title(child).toLowerCase()}`, pick: () => replace(name, [child]) },
      parent && { label: `Roll up to ${title(parent).toLowerCase()}`, pick: () => replace(name, [parent]) },
      position && { label: "Move outwards", pick: () => place(side, name, levels[position - 1]) },
      { label: `Move to ${other}`, pick: () => place(other, name) },
    ];
    const onDragStart = (/** @type {DragEvent} */ event) => event.dataTransfer?.setData(LEVEL, name);
    return html`<${Chip}
      key=${name}
      label=${title(name)}
      choices=${choices.filter(Boolean)}
      remove=${() => replace(name, [])}
      draggable
      onDragStart=${onDragStart}
      ...${dropping(name)}
    >
      ${title(name)}
    <//>`;
  });
  const unused = cube.levels.filter(({ name }) => !levels.includes(name));
  return html`<div class="line shelf" role="group" aria-label=${title(side)} ...${dropping()}>
    <span class="label">${title(side)}</span>${chips}
    <${Dropdown}
      class="add square"
      label=${`Add to ${side}`}
      choices=${levelChoices(unused, (name) => place(side, name))}
      ><${Icon} name="plus"
    /><//>
  </div>`;
}

/** @param {Exploring} props */
function MeasureShelf({ cube, view: { measures }, go }) {
  /** @param {string} name */
  function toggle(name) {
    const next = measures.includes(name) ? measures.filter((each) => each !== name) : [...measures, name];
    if (next.length) go({ measures: next });
  }
  /** @param {string} name @param {string} label @param {string} [group] @returns {Choice} */
  const choice = (name, label, group) => ({ label, group, checked: measures.includes(name), pick: () => toggle(name) });

  const chips = measures.map((name) => {
    const { stem } = splitMeasure(name);
    const suffixes = Object.entries(SUFFIXES).filter(([suffix]) => cube.last_day || /^(share|rank)/.test(suffix));
    const choices = suffixes.map(([suffix, text]) =>
      choice(`${stem}.${suffix}`, title(text), `${title(stem)}: also show`),
    );
    return html`<${Chip}
      key=${name}
      label=${measureTitle(name)}
      choices=${choices}
      remove=${measures.length > 1 && (() => toggle(name))}
    >
      ${measureTitle(name)}
    <//>`;
  });
  return html`<div class="line shelf measures" role="group" aria-label="Measures">
    <span class="label">Measures</span>${chips}
    <${Dropdown}
      class="add square"
      label="Add a measure"
      choices=${cube.measures.map((name) => choice(name, title(name)))}
      ><${Icon} name="plus"
    /><//>
  </div>`;
}

/** @param {Exploring} props */
export function Shelves(props) {
  const { view, go } = props;
  return html`<div class="line shelves">
    <${LevelShelf} ...${props} side="rows" />
    <${IconButton}
      icon="swap"
      label="Swap rows and columns"
      onClick=${() => go({ rows: view.columns, columns: view.rows, sort: null })}
    />
    <${LevelShelf} ...${props} side="columns" />
    <${MeasureShelf} ...${props} />
  </div>`;
}

/** @param {Exploring & {grid?: Grid}} props */
export function Toolbar({ cube, view, go, grid }) {
  const closed = grid?.rows.filter((row) => row.can_open && !row.listed) ?? [];
  const shallowest = Math.min(...closed.map(({ depth }) => depth));
  const next = closed.filter(({ depth }) => depth === shallowest).map(({ path }) => path);
  const mayCompare = canCompare(cube, view);
  const end = view.sort?.measure && !view.sort.descending ? "Bottom" : "Top";
  const tops = [["", "All"], ...TOPS.map((count) => [`${count}`, `${end} ${count}`])];
  return html`<div class="line">
    <button class="plain" disabled=${!next.length} onClick=${() => go({ rows: withOpen(view.rows, next, true) })}>
      Expand all
    </button>
    <button class="plain" disabled=${!view.rows.open.length} onClick=${() => go({ rows: axisOf(view.rows.levels) })}>
      Collapse all
    </button>
    <${Select}
      label="Show"
      value=${`${view.top ?? ""}`}
      options=${tops}
      change=${(/** @type {string} */ count) => go({ top: Number(count) || null })}
    />
    ${
      cube.last_day &&
      html`<label class="field" title=${mayCompare ? "" : "Choose a period, or put a level of time on the table."}>
        <input
          type="checkbox"
          checked=${view.compare && mayCompare}
          disabled=${!mayCompare}
          onChange=${() => go({ compare: !view.compare })}
        />
        Compare with last year
      </label>`
    }
    <button onClick=${() => go({ ask: { kind: "sql", members: [], measure: "" } })}>SQL</button>
    <${Download} route="pivot" body=${pivotRequest(cube, view)} />
  </div>`;
}
