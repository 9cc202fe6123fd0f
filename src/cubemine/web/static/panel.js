// The side panel, which answers a question about one cell.

import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { useAnswer } from "./api.js";
import { Chart } from "./chart.js";
import { filterText } from "./filters.js";
import { MINING } from "./questions.js";
import { Download, PagedTable, PlainTable } from "./tables.js";
import { Failure, html, IconButton, Notes, Notice, Select, Working } from "./ui.js";
import { isPeriod, pinned, pivotRequest, sliceOf } from "./view.js";
import { memberName, title } from "./words.js";

/** For the questions that are not about one measure. @type {Record<string, string>} */
const HEADINGS = {
  rules: "Bought together",
  clusters: "Segments",
  facts: "Fact rows",
  sql: "The SQL behind the table",
};

/** The questions that a cube can answer. @param {Cube} cube */
export function questionsAbout(cube) {
  /** @type {{kind: Ask["kind"], label: string, hint: string, fits: unknown}[]} */
  const all = [
    { kind: "forecast", label: "What’s next?", hint: "Forecast", fits: cube.last_day },
    { kind: "why", label: "Why?", hint: "Explain the change", fits: cube.last_day },
    { kind: "rules", label: "Bought together", hint: "Baskets", fits: cube.has_baskets },
    { kind: "clusters", label: "Segments", hint: "Clusters", fits: cube.levels.some((level) => !level.is_time) },
    { kind: "facts", label: "Fact rows", hint: "Drill through", fits: true },
  ];
  return all.filter(({ fits }) => fits);
}

/** @param {Exploring & {ask: Ask}} props */
export function Panel(props) {
  const { cube, view, go, ask } = props;
  const element = useRef(/** @type {HTMLElement | null} */ (null));
  useLayoutEffect(() => {
    const opener = document.activeElement;
    element.current?.focus();
    return () => opener instanceof HTMLElement && opener.focus();
  }, []);
  const close = () => go({ ask: null });
  const mining = ask.kind === "facts" || ask.kind === "sql" ? null : MINING[ask.kind](cube, view, ask);

  const isShown = (/** @type {{level: string}} */ { level }) => !(mining?.isTimeless && isPeriod(cube, level));
  const slice = [
    ...pinned(view, ask.members)
      .filter(isShown)
      .map(({ name }) => memberName(name)),
    ...view.filters.filter(isShown).map(filterText),
    isShown({ level: "time" }) && view.period,
  ];
  const tabs = questionsAbout(cube).map(
    ({ kind, label }) =>
      html`<button
        class="plain"
        aria-pressed=${kind === ask.kind}
        onClick=${() => go({ ask: { ...ask, kind, options: {} } })}
      >
        ${label}
      </button>`,
  );
  const facts = sliceOf(view, ask.members);
  return html`<aside
    ref=${element}
    class="panel"
    tabindex="-1"
    aria-label="Answer"
    onKeyDown=${(/** @type {KeyboardEvent} */ event) => event.key === "Escape" && close()}
  >
    <div class="line heading">
      <div class="spacer">
        <h2>${HEADINGS[ask.kind] ?? title(ask.measure)}</h2>
        <p class="muted">${slice.filter(Boolean).join(" · ") || "All facts"}</p>
      </div>
      <${IconButton} icon="close" label="Close the panel" onClick=${close} />
    </div>
    ${ask.kind === "sql" ? html`<${Sql} ...${props} />` : html`<nav class="line tabs" aria-label="Questions">${tabs}</nav>`}
    ${ask.kind === "facts" && html`<${PagedTable} key=${JSON.stringify(facts)} route="facts" body=${facts} label="Fact rows" />`}
    ${mining && html`<${Mined} key=${ask.kind} ...${props} mining=${mining} />`}
  </aside>`;
}

/** @param {Exploring & {ask: Ask, mining: import("./questions.js").Mining}} props */
function Mined({ go, ask, mining: { body, settings } }) {
  /** @type {Answer<Finding>} */
  const answer = useAnswer(ask.kind, body, { slow: true });
  const found = answer.pending ? undefined : answer.data;
  /** @param {string} name */
  const change = (name) => (/** @type {string} */ value) =>
    go({ ask: { ...ask, options: { ...ask.options, [name]: value } } });
  return html`
    <div class="line">
      ${settings.map(({ name, ...setting }) => html`<${Select} ...${setting} change=${change(name)} />`)}
      <span class="spacer"></span>
      ${Boolean(found?.table.count) && html`<${Download} route=${ask.kind} body=${body} />`}
    </div>
    ${answer.pending && html`<${Working} answer=${answer} />`} ${answer.error && html`<${Failure} answer=${answer} />`}
    ${found && html`<${Found} found=${found} tableFirst=${ask.kind === "rules" || ask.kind === "clusters"} />`}
  `;
}

/** @param {{found: Finding, tableFirst: boolean}} props */
function Found({ found: { words, table, chart, notes }, tableFirst }) {
  if (!table.count && !words.length) {
    return html`<${Notice}
        heading="Nothing stands out"
        text="No pattern here is stronger than chance would give. Try a wider slice or another level."
      />
      <${Notes} notes=${notes} />`;
  }
  const [first, ...reasons] = words;
  const drawn = chart && html`<${Chart} spec=${chart} />`;
  return html`
    ${first && html`<p class="lead">${first}</p>`} ${!tableFirst && drawn}
    ${reasons.map((text) => (text.startsWith(" ") ? html`<pre>${text.trim()}</pre>` : html`<p>${text}</p>`))}
    <${PlainTable} table=${table} label="Findings" />
    ${tableFirst && drawn}
    <${Notes} notes=${notes} />
  `;
}

/** @param {Exploring} props */
function Sql({ cube, view }) {
  /** @type {Answer<{sql: string}>} */
  const answer = useAnswer("sql", pivotRequest(cube, view));
  const [copied, setCopied] = useState("");
  if (answer.error) return html`<${Failure} answer=${answer} />`;
  if (!answer.data) return html`<${Working} answer=${answer} />`;
  const { sql } = answer.data;
  const copy = () => navigator.clipboard.writeText(sql).then(() => setCopied(sql));
  return html`
    <div class="line">
      <span class="muted spacer">One statement for the total, and one for each depth of rows and columns.</span>
      ${navigator.clipboard && html`<button onClick=${copy}>${copied === sql ? "Copied" : "Copy"}</button>`}
    </div>
    <pre tabindex="0">${sql}</pre>
  `;
}
