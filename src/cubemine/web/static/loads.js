// How fresh the data is, what has been loaded, and what was set aside.

import { useState } from "preact/hooks";
import { useAnswer } from "./api.js";
import { PagedTable, PlainTable } from "./tables.js";
import { Failure, html, Notes, Notice } from "./ui.js";
import { counted, dayName, title } from "./words.js";

/** @param {{catalogue: Catalogue}} props */
export function Loads({ catalogue }) {
  /** @type {Answer<Status>} */
  const answer = useAnswer("status", null, { wait: catalogue.is_limited });
  const status = answer.data;
  const tiles = catalogue.cubes.map(({ name, rows, first_day, last_day }) => {
    const rejected = status?.facts[name]?.rejected;
    return html`<div class="card tile">
      <span class="muted">${title(name)}</span>
      <strong>${counted(rows)} rows</strong>
      <small>${first_day && last_day ? `${dayName(first_day)} to ${dayName(last_day)}` : "No dates"}</small>
      ${Boolean(rejected) && html`<small class="down">${counted(rejected ?? 0)} rejected</small>`}
    </div>`;
  });
  return html`<div class="page">
    <h1>Loads</h1>
    ${status?.stale.map((text) => html`<p class="banner" role="status">${text}</p>`)}
    <section class="tiles" aria-label="Freshness">${tiles}</section>
    ${catalogue.is_limited && html`<${Notice} heading="The rest is not part of your role" text="Loads, rejected rows and saved results may hold data that your role does not see." />`}
    ${answer.error && html`<${Failure} answer=${answer} />`} ${status && html`<${History} status=${status} />`}
  </div>`;
}

/** @param {{status: Status}} props */
function History({ status: { loads, held, results } }) {
  const [opened, setOpened] = useState("");
  const table = {
    columns: ["load", "finished", "files", "rows in", "rows out", "rejected"],
    numeric: [false, false, true, true, true, true],
    shown: loads.map((each) => [
      `${each.load}${each.undone ? " (undone)" : ""}`,
      new Date(each.finished).toLocaleString("en-GB", { dateStyle: "medium", timeStyle: "medium" }),
      ...[each.files, each.loaded, each.removed, each.rejected].map(counted),
    ]),
  };
  const saved = Object.entries(results).map(
    ([name, state]) =>
      html`<button aria-pressed=${name === opened} onClick=${() => setOpened(name)}>
        ${name} <span class="badge">${state}</span>
      </button>`,
  );
  return html`
    <section class="card">
      <h2>History</h2>
      <${PlainTable} table=${table} label="Loads" />
      <${Notes}
        notes=${held.map((path) => `${path} is held back since an undo, until it changes or a load retries it.`)}
      />
    </section>
    <section class="card">
      <h2>Rejected rows</h2>
      <${PagedTable} route="rejects" label="Rejected rows" />
    </section>
    ${
      saved.length > 0 &&
      html`<section class="card">
        <h2>Saved results</h2>
        <div class="line">${saved}</div>
        ${opened && html`<${PagedTable} key=${opened} route=${`results/${encodeURIComponent(opened)}`} label=${opened} />`}
      </section>`
    }
  `;
}
