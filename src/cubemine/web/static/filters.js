// Choose the slice: a period, filters on members, and the trail of a drill-down.

import { useState } from "preact/hooks";
import { useAnswer } from "./api.js";
import { Chip, levelChoices } from "./shelves.js";
import { Dropdown, html, Icon, IconButton, Menu, Search, withValue } from "./ui.js";
import { axisOf, levelOf, sliceOf, spelled } from "./view.js";
import { counted, memberName, title } from "./words.js";

const MEMBERS_PAGE = 100;
const PERIODS_OFFERED = 36;
const RECENT = { day: [7, 30], month: [3, 12] };

/** @param {Cube} cube @param {Heading} heading @param {boolean} exclude @returns {Filter} */
export function filterOn(cube, { levels, path, names }, exclude) {
  const level = levels[levels.length - 1];
  const places = (levelOf(cube, level)?.path ?? []).map((each) => levels.indexOf(each));
  // An ancestor's bare key may be another's name.
  const keys = places.map((at) => (levels[at] === level || path[at] === names[at] ? path[at] : `key:${path[at]}`));
  return { level, members: [spelled(keys)], names: names.slice(-1), exclude };
}

/** @param {Exploring} props */
function PeriodPicker({ cube, view: { period }, go }) {
  const siblings = Object.values(cube.periods).find((labels) => labels.includes(period)) ?? [];
  const [earlier, later] = [-1, 1].map((step) => siblings[siblings.indexOf(period) + step]);
  const recent = Object.entries(RECENT).flatMap(([unit, counts]) =>
    cube.periods[unit] ? counts.map((count) => `last ${count} ${unit}s`) : [],
  );
  const groups = [{ name: "", labels: ["", ...recent] }];
  for (const [name, labels] of Object.entries(cube.periods))
    groups.push({ name, labels: labels.slice(-PERIODS_OFFERED).reverse() });
  if (!groups.some(({ labels }) => labels.includes(period))) groups[0].labels.push(period);
  /** @param {string[]} labels */
  const options = (labels) =>
    labels.map((label) => html`<option value=${label}>${title(label.replace("..", " to ")) || "All time"}</option>`);
  return html`<div class="period">
    <${IconButton} icon="left" label="Earlier period" disabled=${!earlier} onClick=${() => go({ period: earlier })} />
    <select aria-label="Period" value=${period} onChange=${withValue((chosen) => go({ period: chosen }))}>
      ${groups.map(({ name, labels }) => (name ? html`<optgroup label=${title(name)}>${options(labels)}</optgroup>` : options(labels)))}
    </select>
    <${IconButton} icon="right" label="Later period" disabled=${!later} onClick=${() => go({ period: later })} />
  </div>`;
}

/** Search a level and tick members. @param {Exploring & {filter: Filter, close(): void}} props */
function MemberPicker({ cube, view, go, filter, close }) {
  const [search, setSearch] = useState("");
  const [limit, setLimit] = useState(MEMBERS_PAGE);
  const [exclude, setExclude] = useState(Boolean(filter.exclude));
  const [chosen, setChosen] = useState(new Map(filter.members.map((member, place) => [member, filter.names[place]])));
  const path = levelOf(cube, filter.level)?.path ?? [filter.level];
  const where = sliceOf(view).where.filter(({ level }) => path.slice(0, -1).includes(level));
  /** @type {Answer<Table>} */
  const { data, error } = useAnswer("members", { cube: cube.name, where, level: filter.level, search, limit });

  /** @param {Event} event */
  function apply(event) {
    event.preventDefault();
    const changed = chosen.size
      ? [{ level: filter.level, members: [...chosen.keys()], names: [...chosen.values()], exclude }]
      : [];
    const place = view.filters.indexOf(filter);
    close();
    go({ filters: place < 0 ? [...view.filters, ...changed] : view.filters.toSpliced(place, 1, ...changed) });
  }
  const found = (data?.rows ?? []).map((row) => {
    const texts = row.map((value) => String(value ?? ""));
    const [ancestors, name, key] = [texts.slice(0, path.length - 1), texts[path.length - 1], texts[texts.length - 1]];
    return {
      member: spelled([...ancestors, key]),
      name,
      hint: [ancestors.at(-1), key !== name && key].filter(Boolean).join(" · "),
    };
  });
  // A ticked member stays in sight, though it is on another page or does not match the search.
  const unlisted = [...chosen].filter(([member]) => !found.some((each) => each.member === member));
  const lines = [...unlisted.map(([member, name]) => ({ member, name, hint: "" })), ...found].map(
    ({ member, name, hint }) => {
      const toggle = () => setChosen(chosen.delete(member) ? new Map(chosen) : new Map(chosen).set(member, name));
      return html`<label key=${member}>
        <input type="checkbox" checked=${chosen.has(member)} onChange=${toggle} />
        <span>${memberName(name)}</span><small>${hint}</small>
      </label>`;
    },
  );
  const left = data ? data.count - data.rows.length : 0;
  return html`<form class="picker" onSubmit=${apply}>
    <${Search} label=${`Search ${title(filter.level).toLowerCase()}`} value=${search} change=${setSearch} />
    <div class="menu">
      ${lines}
      ${left > 0 && html`<button type="button" onClick=${() => setLimit(limit + MEMBERS_PAGE)}><span>Show more</span><small>${counted(left)} left</small></button>`}
      ${data?.count === 0 && html`<p class="muted">No member matches.</p>`}
      ${error && html`<p class="down" role="alert">${error.message}</p>`}
    </div>
    <div class="line">
      <label class="field"
        ><input type="checkbox" checked=${exclude} onChange=${() => setExclude(!exclude)} />Leave these out</label
      >
      <span class="spacer"></span>
      <button class="primary">Apply${chosen.size > 0 && ` (${chosen.size})`}</button>
    </div>
  </form>`;
}

/** Choose a level, and then its members. @param {Exploring & {close(): void}} props */
function NewFilter(props) {
  const [filter, setFilter] = useState(/** @type {Filter | null} */ (null));
  if (filter) return html`<${MemberPicker} ...${props} filter=${filter} />`;
  const choices = levelChoices(props.cube.levels, (level) => setFilter({ level, members: [], names: [] }));
  return html`<${Menu} choices=${choices} close=${() => {}} />`;
}

/** @param {Filter} filter */
export function filterText({ names, exclude }) {
  return `${exclude ? "not " : ""}${names.slice(0, 2).map(memberName).join(", ")}${names.length > 2 ? ` +${names.length - 2}` : ""}`;
}

/** @param {Exploring} props */
export function FilterBar(props) {
  const { cube, view, go } = props;
  const chips = view.filters.map((filter) => {
    const content = (/** @type {() => void} */ close) =>
      html`<${MemberPicker} ...${props} filter=${filter} close=${close} />`;
    const remove = () => go({ filters: view.filters.filter((each) => each !== filter) });
    return html`<${Chip} label=${`${title(filter.level)}: ${filterText(filter)}`} content=${content} remove=${remove}>
      <span class="muted">${title(filter.level)}</span> ${filterText(filter)}
    <//>`;
  });
  return html`<div class="line filters" role="group" aria-label="Filters">
    ${cube.last_day && html`<${PeriodPicker} ...${props} />`}${chips}
    <${Dropdown}
      class="add"
      label="Add a filter"
      content=${(/** @type {() => void} */ close) => html`<${NewFilter} ...${props} close=${close} />`}
    >
      <${Icon} name="plus" />Filter
    <//>
    ${chips.length > 1 && html`<button class="plain" onClick=${() => go({ filters: [] })}>Clear</button>`}
  </div>`;
}

/** @param {Exploring} props */
export function Breadcrumbs({ view: { trail }, go }) {
  const names = ["All", ...trail.map(({ members }) => memberName(members.at(-1)?.name))];
  /** @param {number} steps */
  const back = (steps) => go({ trail: trail.slice(0, steps), rows: axisOf(trail[steps].rows), ask: null });
  return html`<nav class="line crumbs" aria-label="Drill-down">
    ${names.map((name, steps) =>
      steps < trail.length
        ? html`<button class="plain" onClick=${() => back(steps)}>${name}</button><${Icon} name="right" />`
        : html`<strong aria-current="location">${name}</strong>`,
    )}
    ${!trail.length && html`<span class="muted hint">Click a name to drill in, or a figure to ask about it.</span>`}
  </nav>`;
}
