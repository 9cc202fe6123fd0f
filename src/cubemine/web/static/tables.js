// Plain tables, their pages and their downloads.

import { useState } from "preact/hooks";
import { download, useAnswer } from "./api.js";
import { Dropdown, Failure, html, Icon, IconButton, Notes, Working } from "./ui.js";
import { counted, title } from "./words.js";

const PAGE = 100;
const FORMATS = { xlsx: "Excel", csv: "CSV" };

/** @param {{table: Pick<Table, "columns" | "numeric" | "shown">, label: string}} props */
export function PlainTable({ table: { columns, numeric, shown }, label }) {
  /** @param {number} place */
  const align = (place) => (numeric[place] ? "" : "text");
  return html`<div class="scroller" tabindex="0" role="group" aria-label=${label}>
    <table>
      <thead>
        <tr>
          ${columns.map((name, place) => html`<th class=${align(place)}>${title(name)}</th>`)}
        </tr>
      </thead>
      <tbody>
        ${shown.map(
          (row) =>
            html`<tr>
              ${row.map((text, place) => html`<td class=${align(place)}>${text}</td>`)}
            </tr>`,
        )}
      </tbody>
    </table>
  </div>`;
}

/** @param {{route: string, body: object | null}} props */
export function Download({ route, body }) {
  const [running, setRunning] = useState(/** @type {AbortController | null} */ (null));
  const [problem, setProblem] = useState("");
  /** @param {string} format */
  async function start(format) {
    const controller = new AbortController();
    setRunning(controller);
    setProblem("");
    await download(route, body, format, controller.signal).catch(
      (error) => controller.signal.aborted || setProblem(error.message),
    );
    setRunning(null);
  }
  const choices = Object.entries(FORMATS).map(([format, label]) => ({
    label,
    hint: `.${format}`,
    pick: () => start(format),
  }));
  return html`
    <${Dropdown} label="Export" choices=${choices}><${Icon} name="download" />Export<//>
    ${running && html`<div class="toast"><${Working} answer=${{ progress: "Preparing the file", cancel: () => running.abort() }} /></div>`}
    ${problem && html`<div class="toast card line" role="alert">${problem}<${IconButton} icon="close" label="Dismiss" onClick=${() => setProblem("")} /></div>`}
  `;
}

/**
 * A route's rows, a page at a time. Without a body it is a GET.
 * @param {{route: string, body?: object | null, label: string}} props
 */
export function PagedTable({ route, body = null, label }) {
  const [offset, setOffset] = useState(0);
  /** @type {Answer<Table>} */
  const answer = useAnswer(
    body ? route : `${route}?limit=${PAGE}&offset=${offset}`,
    body && { ...body, limit: PAGE, offset },
  );
  const { data } = answer;
  if (answer.error) return html`<${Failure} answer=${answer} />`;
  if (!data) return html`<${Working} answer=${answer} />`;
  if (!data.count) return html`<p class="muted">There are no rows.</p>`;
  const last = Math.min(offset + PAGE, data.count);
  return html`
    <div class="line">
      <span class="muted">Rows ${counted(offset + 1)} to ${counted(last)} of ${counted(data.count)}</span>
      <${IconButton} icon="left" label="Previous page" disabled=${!offset} onClick=${() => setOffset(offset - PAGE)} />
      <${IconButton}
        icon="right"
        label="Next page"
        disabled=${last === data.count}
        onClick=${() => setOffset(offset + PAGE)}
      />
      <span class="spacer"></span>
      <${Download} route=${route} body=${body} />
    </div>
    <div aria-busy=${answer.pending}><${PlainTable} table=${data} label=${label} /></div>
    <${Notes} notes=${data.notes} />
  `;
}
