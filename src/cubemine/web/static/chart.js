// Draw a Vega-Lite specification: the same that `plot()` gives in Python.

import { createContext } from "preact";
import { useContext, useEffect, useRef, useState } from "preact/hooks";
import { html } from "./ui.js";
import { title } from "./words.js";

export const Theme = createContext("light");

/** Long enough for a table to be painted, and for a quick second click to make this chart needless. */
const DELAY_MS = 60;
const OPTIONS = {
  actions: false,
  renderer: "svg",
  // The Content-Security-Policy allows neither generated code nor inline styles.
  ast: true,
  defaultStyle: false,
  tooltip: { disableDefaultStyle: true },
};

/** @type {Promise<unknown> | undefined} */
let loading;

/** Vega is large, so it comes after the first table. */
function loadVega() {
  return (loading ??= new Promise((onload, fail) => {
    const onerror = () => ((loading = undefined), fail(new Error("Its script did not load.")));
    document.head.append(Object.assign(document.createElement("script"), { src: "/vega.js", onload, onerror }));
  }));
}

function pageStyle() {
  const style = getComputedStyle(document.body);
  const [text, muted, line] = ["--text", "--muted", "--line"].map((name) => style.getPropertyValue(name));
  const words = { labelColor: muted, titleColor: muted, labelFontSize: 11, titleFontWeight: 500 };
  return {
    background: "transparent",
    font: style.fontFamily,
    view: { stroke: null },
    text: { color: text },
    title: { color: text, subtitleColor: muted, anchor: "start", frame: "bounds", fontWeight: 600, offset: 12 },
    axisX: { labelOverlap: true, labelSeparation: 8 },
    axis: { ...words, gridColor: line, domainColor: line, tickColor: line },
    legend: { ...words, orient: "bottom" },
    header: words,
  };
}

/**
 * A chart of several panels keeps its own size, and scrolls.
 * @param {object} spec
 * @param {number} width
 * @param {number} tallest
 */
function fitted(spec, width, tallest) {
  const copy = /** @type {any} */ (structuredClone(spec));
  if (copy.width) Object.assign(copy, { width, autosize: { type: "fit-x", contains: "padding" } });
  if (copy.height > tallest) copy.height = tallest;
  // "unit_sales by city" is spelled as in the table. Any other title may name members, and is left alone.
  if (copy.title?.text) copy.title.text = copy.title.text.replace(/^[\w.]+ by [\w. ]+$/, title);
  return copy;
}

/** @param {{spec: object, tallest?: number, pick?(row: number): void}} props */
export function Chart({ spec, tallest = 250, pick }) {
  const theme = useContext(Theme);
  const frame = useRef(/** @type {HTMLElement | null} */ (null));
  const picking = useRef(pick);
  picking.current = pick;
  const [width, setWidth] = useState(0);
  const [problem, setProblem] = useState("");

  useEffect(() => {
    const resizing = new ResizeObserver(([{ contentRect }]) => setWidth(Math.floor(contentRect.width)));
    resizing.observe(/** @type {HTMLElement} */ (frame.current));
    return () => resizing.disconnect();
  }, []);

  useEffect(() => {
    let isWanted = true;
    let finalize = () => {};
    async function draw() {
      await loadVega();
      if (!isWanted) return;
      // Drawn aside and then swapped in, so that the last chart stays until this one is ready.
      const canvas = document.createElement("div");
      const drawn = await window.vegaEmbed(canvas, fitted(spec, width, tallest), { ...OPTIONS, config: pageStyle() });
      finalize = drawn.finalize;
      if (!isWanted) return finalize();
      drawn.view.addEventListener("click", (/** @type {unknown} */ _, /** @type {any} */ mark) => {
        if (Number.isInteger(mark?.datum?.row)) picking.current?.(mark.datum.row);
      });
      frame.current?.replaceChildren(canvas);
      setProblem("");
    }
    const timer = setTimeout(() => width && draw().catch((error) => setProblem(error.message)), DELAY_MS);
    return () => {
      isWanted = false;
      clearTimeout(timer);
      finalize();
      document.getElementById("vg-tooltip-element")?.classList.remove("visible");
    };
  }, [JSON.stringify(spec), theme, width]);

  return html`<figure class="chart">
    <div ref=${frame} class=${problem && "failed"}></div>
    ${problem && html`<p class="muted">The chart cannot be drawn. ${problem}</p>`}
  </figure>`;
}
