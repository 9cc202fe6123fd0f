// Small parts that every view uses. Preact sets whatever is interpolated as text, never as markup.

import htm from "htm";
import { h } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";

export const html = htm.bind(h);

/** @typedef {import("preact").ComponentChildren} Children */

const ICONS = {
  right: "M6 3l5 5-5 5",
  left: "M10 3L5 8l5 5",
  down: "M3 6l5 5 5-5",
  close: "M4 4l8 8M12 4l-8 8",
  plus: "M8 3v10M3 8h10",
  swap: "M3 5h10l-3-3M13 11H3l3 3",
  download: "M8 2v8M4.5 7L8 10.5 11.5 7M3 13.5h10",
  theme: "M13.5 9.5A6 6 0 016.5 2.5a6 6 0 107 7z",
};
const MARGIN = 8;
const LONGEST_UNSEARCHED = 11;

/** @param {{name: keyof typeof ICONS}} props */
export const Icon = ({ name }) =>
  html`<svg class="icon" viewBox="0 0 16 16" aria-hidden="true"><path d=${ICONS[name]} /></svg>`;

/** @param {{icon: keyof typeof ICONS, label: string}} props */
export const IconButton = ({ icon, label, ...rest }) =>
  html`<button class="plain square" aria-label=${label} title=${label} ...${rest}><${Icon} name=${icon} /></button>`;

/**
 * A dialog beside an element. The browser keeps the focus in it, and gives it back on closing.
 * @param {{anchor: Element, label: string, close(): void, children: Children}} props
 */
export function Popup({ anchor, label, close, children }) {
  const element = useRef(/** @type {HTMLDialogElement | null} */ (null));
  useLayoutEffect(() => {
    const dialog = /** @type {HTMLDialogElement} */ (element.current);
    const place = () => {
      const { left, top, bottom } = anchor.getBoundingClientRect();
      const { offsetWidth: width, offsetHeight: height } = dialog;
      const fitsBelow = bottom + height + MARGIN < innerHeight;
      dialog.style.left = `${Math.max(MARGIN, Math.min(left, innerWidth - width - 2 * MARGIN))}px`;
      dialog.style.top = `${fitsBelow ? bottom + 4 : Math.max(MARGIN, top - height - 4)}px`;
    };
    const resizing = new ResizeObserver(place);
    dialog.showModal();
    resizing.observe(dialog);
    return () => {
      resizing.disconnect();
      dialog.close();
    };
  }, [anchor]);

  /** @param {KeyboardEvent} event */
  function onKeyDown(event) {
    event.stopPropagation();
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (!step) return;
    event.preventDefault();
    const stops = [.../** @type {NodeListOf<HTMLElement>} */ (element.current?.querySelectorAll("button, input"))];
    stops.at((stops.findIndex((each) => each === document.activeElement) + step) % stops.length)?.focus();
  }
  /** @param {MouseEvent} event */
  const onClick = (event) => event.target === element.current && close();
  return html`<dialog
    ref=${element}
    class="popup"
    aria-label=${label}
    onCancel=${close}
    onClick=${onClick}
    onKeyDown=${onKeyDown}
  >
    <div>${children}</div>
  </dialog>`;
}

/** Choices in groups. A long list can be searched. @param {{choices: Choice[], close(): void}} props */
export function Menu({ choices, close }) {
  const [search, setSearch] = useState("");
  const found = choices.filter(({ label, group }) => `${label} ${group}`.toLowerCase().includes(search.toLowerCase()));
  /** @param {Choice} [choice] */
  function pick(choice) {
    close();
    choice?.pick();
  }
  const searching = html`<form onSubmit=${(/** @type {Event} */ event) => (event.preventDefault(), pick(found[0]))}>
    <${Search} label="Search" value=${search} change=${setSearch} />
  </form>`;
  return html`
    ${choices.length > LONGEST_UNSEARCHED && searching}
    <div class="menu" role="menu">
      ${found.map(
        (choice, place) => html`
          ${choice.group !== found[place - 1]?.group && html`<div class="group">${choice.group}</div>`}
          <button
            role=${choice.checked === undefined ? "menuitem" : "menuitemcheckbox"}
            aria-checked=${choice.checked}
            onClick=${() => pick(choice)}
          >
            <span>${choice.label}</span><small>${choice.hint}</small>
          </button>
        `,
      )}
      ${!found.length && html`<p class="muted">Nothing matches.</p>`}
    </div>
  `;
}

/**
 * A button that opens a menu of `choices`, or whatever `content` gives.
 * @param {{label: string, class?: string, choices?: Choice[], content?(close: () => void): Children, children: Children}} props
 */
export function Dropdown({ label, choices = [], content, children, ...rest }) {
  const [anchor, setAnchor] = useState(/** @type {EventTarget | null} */ (null));
  const close = () => setAnchor(null);
  return html`
    <button
      ...${rest}
      aria-label=${label}
      aria-haspopup="dialog"
      onClick=${(/** @type {Event} */ event) => setAnchor(event.currentTarget)}
    >
      ${children}
    </button>
    ${
      anchor &&
      html`<${Popup} anchor=${anchor} label=${label} close=${close}>
        ${content ? content(close) : html`<${Menu} choices=${choices} close=${close} />`}
      <//>`
    }
  `;
}

/** @param {(value: string) => void} change */
export const withValue = (change) => (/** @type {Event} */ event) =>
  change(/** @type {HTMLInputElement} */ (event.currentTarget).value);

/** It takes the focus as it appears. @param {{label: string, value: string, change(value: string): void}} props */
export function Search({ label, value, change }) {
  const input = useRef(/** @type {HTMLElement | null} */ (null));
  useLayoutEffect(() => input.current?.focus(), []);
  return html`<input
    ref=${input}
    type="search"
    aria-label=${label}
    placeholder=${label}
    value=${value}
    onInput=${withValue(change)}
  />`;
}

/**
 * Each option is a value and its text.
 * @param {{label: string, value: string, options: string[][], change(value: string): void}} props
 */
export function Select({ label, value, options, change }) {
  const listed = options.some(([each]) => each === value) ? options : [[value], ...options];
  return html`<label class="field">
    <span>${label}</span>
    <select aria-label=${label} value=${value} onChange=${withValue(change)}>
      ${listed.map(([each, text = each]) => html`<option value=${each}>${text}</option>`)}
    </select>
  </label>`;
}

/**
 * An empty state, or with `problem` an error.
 * @param {{heading: string, text: string, problem?: boolean, children?: Children}} props
 */
export const Notice = ({ heading, text, problem, children }) =>
  html`<div class="notice ${problem ? "problem" : ""}" role=${problem ? "alert" : "status"}>
    <h2>${heading}</h2>
    <p>${text}</p>
    <div class="line">${children}</div>
  </div>`;

/** @param {{answer: Answer<unknown>, children?: Children}} props */
export function Failure({ answer: { error, again }, children }) {
  if (error?.status === 0) {
    return html`<${Notice} heading="Cancelled" text="The work was stopped."
      ><button onClick=${again}>Run it again</button><//
    >`;
  }
  const mayPass = !error?.status || error.status >= 500;
  return html`<${Notice} problem heading="That could not be answered" text=${error?.message}>
    ${mayPass && html`<button onClick=${again}>Try again</button>`}${children}
  <//>`;
}

/** What is going on and for how long, once it is long enough to matter. @param {{answer: Answer<unknown>}} props */
export function Working({ answer }) {
  const [seconds, setSeconds] = useState(0);
  useLayoutEffect(() => {
    const timer = setInterval(() => setSeconds((before) => before + 1), 1000);
    return () => clearInterval(timer);
  }, []);
  return html`<div class="working line" role="status">
    <span class="spinner"></span>
    <span>${answer.progress ?? "Working"}…</span>
    ${seconds > 0 && html`<span class="muted" aria-hidden="true">${seconds} s</span>`}
    <button onClick=${answer.cancel}>Cancel</button>
  </div>`;
}

/** @param {{notes: string[]}} props */
export const Notes = ({ notes }) =>
  notes.length > 0 &&
  html`<ul class="notes">
    ${notes.map((note) => html`<li>${note}</li>`)}
  </ul>`;
